"""A name whose addresses a test decides, through peers/name_server.c."""


class Names:
    """What api.test resolves to, for an nginx that is started with `env`."""

    def __init__(self, library, directory):
        self.env = {"LD_PRELOAD": str(library), "ATP_NAMES": str(directory)}
        self._directory = directory
        (directory / "lookups").touch()

    def point(self, *addresses, delay_ms=0):
        (self._directory / "api.test").write_text(" ".join([str(delay_ms), *addresses]))

    @property
    def lookups(self):
        return (self._directory / "lookups").read_text().split()
