"""The state that all parsers share during one read."""

from estkit.io.columns import ColumnMapper
from estkit.io.options import ReadOptions
from estkit.io.speakers import SpeakerResolver
from estkit.io.summary import ReadSummary


class ReadContext:
    """The options of one read, the resolvers derived from them, and the counts of skipped input."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.summary = ReadSummary()
        self.speakers = SpeakerResolver(options, self.summary)
        self.columns = ColumnMapper(options)
