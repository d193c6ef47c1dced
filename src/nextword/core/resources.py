"""The options that say which parts of the machine a job may use."""

from dataclasses import dataclass
from pathlib import Path

from nextword.core.errors import NextwordError
from nextword.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Options):
    threads: int | None = option(
        None, "Threads to use. Default: all available cores.", least=1, most=1024, stored=False
    )


@dataclass(frozen=True, kw_only=True)
class ScratchOptions(Options):
    scratch: Path | None = option(
        None,
        "A folder for temporary files. A cluster's workers must share it. Default: TMPDIR, if "
        "that is set and there is no cluster; or else the output's folder.",
        stored=False,
    )

    def scratch_folder(self) -> Path | None:
        if self.scratch is not None and not Path(self.scratch).is_dir():
            raise NextwordError(
                f"--scratch {self.scratch} is not a folder. Make it first, or name another."
            )
        return None if self.scratch is None else Path(self.scratch)


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Options):
    device: str | None = option(
        None,
        "For neural models: cpu, cuda, cuda:1 or mps. Default: cuda if it works, or else cpu.",
        stored=False,
    )
