"""Assigns a role to each speaker of a dialogue."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from estkit.io.errors import UnknownSpeakerError, format_names
from estkit.io.options import ReadOptions
from estkit.io.speaker_names import DEFAULT_ROLES, iter_role_names
from estkit.io.summary import ReadSummary
from estkit.types import AGENT, CUSTOMER, Role
from estkit.validation import normalize_speaker

MAX_SPEAKER_CHARACTERS = 80


class SpeakerResolver:
    """Resolves speakers by the built-in role names and those in `options`, and counts in `summary` what it skips."""

    def __init__(self, options: ReadOptions, summary: ReadSummary) -> None:
        speakers_by_role: dict[Role | None, Sequence[str]] = {
            CUSTOMER: options.customer_roles,
            AGENT: options.agent_roles,
            None: options.skip_roles,
        }
        self._custom_roles = {
            normalize_speaker(str(speaker)): role
            for role, speakers in speakers_by_role.items()
            for speaker in ([speakers] if isinstance(speakers, str) else speakers)
        }
        self._roles = DEFAULT_ROLES | self._custom_roles
        self._summary = summary
        self._get_role_name = lru_cache(maxsize=4096)(self._find_role_name)

    @property
    def can_infer_roles(self) -> bool:
        """Whether the options name a customer or an agent, from which the roles of other speakers follow."""
        return any(self._custom_roles.values())

    def is_known(self, speaker: str) -> bool:
        """Return whether `speaker` has a role or is skipped."""
        return self._get_role_name(speaker) is not None

    def is_custom(self, speaker: str) -> bool:
        """Return whether an option names `speaker`."""
        return self._get_role_name(speaker) in self._custom_roles

    def get_role(self, speaker: str) -> Role | None:
        """Return the role of `speaker`, or None if it is unknown or skipped."""
        return self._roles.get(self._get_role_name(speaker) or "")

    def resolve_roles(self, speakers: Sequence[str], location: str) -> list[Role | None]:
        """Return the role of each message of one dialogue, or None for a message to skip.

        If an option names the dialogue's customer, unknown speakers are agents. If one names its agent, a single
        unknown speaker is the customer. In a dialogue without an agent, as in MultiWOZ, "system" is the agent.

        Args:
            speakers: The speaker of each message.
            location: The position of the dialogue in the input.

        Raises:
            UnknownSpeakerError: A role is neither known nor implied.
        """
        roles = {speaker: self.get_role(speaker) for speaker in dict.fromkeys(speakers)}
        if all(roles.values()):
            return list(map(roles.__getitem__, speakers))
        if unknown_speakers := [speaker for speaker in roles if not self.is_known(speaker)]:
            custom_roles = {role for speaker, role in roles.items() if self.is_custom(speaker)}
            if CUSTOMER in custom_roles:
                roles |= dict.fromkeys(unknown_speakers, AGENT)
                first_speaker = f"{format_names(unknown_speakers[:1])} in {location}"
                self._summary.add_count("unnamed speakers read as agents", first_speaker, len(unknown_speakers))
            elif AGENT in custom_roles and CUSTOMER not in roles.values() and len(unknown_speakers) == 1:
                roles[unknown_speakers[0]] = CUSTOMER
            else:
                raise self.create_error(roles, location)
        if AGENT not in roles.values() and "system" not in self._custom_roles:
            roles |= {speaker: AGENT for speaker in roles if self._get_role_name(speaker) == "system"}
        message_roles = list(map(roles.__getitem__, speakers))
        self._summary.add_count("skipped messages of system or skipped speakers", location, message_roles.count(None))
        return message_roles

    def create_error(self, speakers: Iterable[str], location: str) -> UnknownSpeakerError:
        """Return the error for `speakers`, of which at least one is unknown."""
        distinct_speakers = list(dict.fromkeys(speakers))
        unknown_speakers = [speaker for speaker in distinct_speakers if not self.is_known(speaker)]
        hint = "" if self.can_infer_roles else ", and naming the customer is sufficient"
        return UnknownSpeakerError(
            f"unknown speaker{'s' * (len(unknown_speakers) > 1)} {format_names(unknown_speakers)}; "
            f"the speakers are {format_names(distinct_speakers)}{hint}",
            location=location,
            speakers=distinct_speakers,
            unknown_speakers=unknown_speakers,
        )

    def _find_role_name(self, speaker: str) -> str | None:
        role_names = (
            iter_role_names(speaker) if len(speaker) <= MAX_SPEAKER_CHARACTERS else [normalize_speaker(speaker)]
        )
        return next((name for name in role_names if name in self._roles), None)
