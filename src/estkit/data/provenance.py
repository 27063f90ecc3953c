"""The origin and license terms of a data source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provenance:
    """Describes a data source. The field names are stored in dataset manifests and score records.

    Attributes:
        name: The name of the source.
        description: The content, in one phrase.
        labelled_by: The people or the model that produced the labels.
        terms: The license or usage terms.
        commercial: Whether the terms allow commercial use.
        redistributable: Whether the terms allow publishing the text.
    """

    name: str
    description: str
    labelled_by: str
    terms: str
    commercial: bool = False
    redistributable: bool = False


PRIVATE_PROVENANCE = Provenance("own data", "private transcripts", "their owner", "not stated")
