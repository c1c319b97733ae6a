"""Standard error, shared by messages and the live display."""

import logging

from rich.console import Console

progress_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        text = f"warning: {record.getMessage()}" if warning else record.getMessage()
        progress_console.print(text, style="yellow" if warning else None, soft_wrap=True)


def show_messages() -> None:
    logger = logging.getLogger("lode_tune")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
