"""What the reader did that the user should know."""

from featsift.table.names import listing


class Notes:
    """Sentences, each told once however many columns it concerns."""

    def __init__(self) -> None:
        self._subjects: dict[str, list[object]] = {}

    def add(self, sentence: str, *subjects: object) -> None:
        """The subjects of all calls with this sentence are listed in place of its first `{}`."""
        self._subjects.setdefault(sentence, []).extend(subjects)

    def withdraw(self, sentence: str, subject: object) -> None:
        others = [other for other in self._subjects.pop(sentence, []) if other != subject]
        if others:
            self.add(sentence, *others)

    def sentences(self) -> list[str]:
        return [
            sentence.replace("{}", listing(dict.fromkeys(subjects)), 1) if subjects else sentence
            for sentence, subjects in self._subjects.items()
        ]
