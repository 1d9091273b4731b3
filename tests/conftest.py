"""The Hub's client hands its timeout to epoll, which overflows beyond 24 days. Slow mirrors may set a longer one."""

import os

from huggingface_hub import constants

constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(constants.HF_HUB_ETAG_TIMEOUT)  # for the commands that tests start
