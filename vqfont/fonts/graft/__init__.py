"""Taking whole components over from the references."""

from vqfont.fonts.graft.grafting import Donors, Grafted

__all__ = ["Donors", "Grafted"]
