"""The entry point. Its imports come late, so that Ctrl-C during them prints no traceback."""

import sys


def main() -> None:
    try:
        from nextword.core.signals import interrupt_on_stop_signals

        interrupt_on_stop_signals()
        from nextword.cli import main as command

        command.main()
    except BaseException as error:
        # Python and compiled code wrap an interrupt in another error at some points.
        if not isinstance(error.__cause__ or error, KeyboardInterrupt):
            raise
        print("nextword: Interrupted.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
