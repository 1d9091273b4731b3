"""The browser app: a page over the same calls as the command. `vqfont.app.server.serve` starts it."""
