"""Takes the listed words out of what leaves the gate: out of its sound, its subtitles and its captions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from filterd.analysis.speech import Hearing
from filterd.classify.word_lists import WordList
from filterd.gate.items import MediaPacket
from filterd.gate.nal import COPIED_CODECS, without_captions
from filterd.gate.subtitles import with_text
from filterd.ingest.cue_text import TEXT_CODECS, plain_text
from filterd.policy.mutes import MuteRecord


class Muting:
    """Carries out the `records` of the judges that a gate follows just now."""

    def __init__(self, records: Callable[[], Sequence[MuteRecord]]) -> None:
        self._records = records

    def awaits(self, sound: MediaPacket, hearing: Hearing | None) -> bool:
        return hearing is not None and any(each.awaits(sound.end_s, hearing) for each in self._records())

    def sound(self, packet: MediaPacket, hearing: Hearing | None) -> MediaPacket:
        silent = any(each.silences(packet.position_s, packet.end_s, hearing) for each in self._records())
        return replace(packet, data=b"") if silent else packet

    def cue(self, packet: MediaPacket, codec: str) -> MediaPacket | None:
        """Returns a cue with stars for listed words, which costs it its styles, or None if it is no text."""
        if not (lists := self._lists_at(packet.end_s)):
            return packet
        if codec not in TEXT_CODECS or b"\0" in (plain := plain_text(codec, packet.data)):
            return None
        text = masked = plain.decode(errors="replace")
        for words in lists:
            masked = words.masked(masked)
        return (
            packet if masked == text else replace(packet, data=with_text(codec, packet.data, masked.encode()))
        )

    def video(self, packet: MediaPacket, codec: str) -> MediaPacket:
        if codec in COPIED_CODECS and self._lists_at(packet.position_s):
            return replace(packet, data=without_captions(codec, packet.data))
        return packet

    def _lists_at(self, position_s: float) -> list[WordList]:
        return [words for each in self._records() if (words := each.words_at(position_s))]
