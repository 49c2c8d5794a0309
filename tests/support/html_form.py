"""A page's form as a browser holds it, to be changed and sent back."""

from html.parser import HTMLParser


class PageForm(HTMLParser):
    """`sent` is what the form would post untouched. `choices` has the radio buttons."""

    def __init__(self, response):
        super().__init__()
        self.sent, self.choices, self.named = {}, [], {}
        self._select = self._radio = self._option = None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if "aria-label" in given and name:
            self.named[given["aria-label"]] = name
        if tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in self.sent):
            self.sent[self._select] = given.get("value")
            self._option = "value" not in given
        elif tag == "input" and kind == "radio":
            self._radio = (name, given["value"])
        elif tag == "input" and (kind != "checkbox" or "checked" in given):
            self.sent[name] = given.get("value", "on" if kind == "checkbox" else "")

    def handle_data(self, text):
        if self._option:
            self.sent[self._select], self._option = text.strip(), None
        elif self._radio:
            self.choices.append((text.strip(), *self._radio))
            self._radio = None

    def choose(self, words):
        """Pick the first choice that has these words, in a question that is still unanswered."""
        _, name, value = next(c for c in self.choices if words in c[0] and c[1] not in self.sent)
        self.sent[name] = value
        return self

    def set(self, label, value):
        """Fill in a control by its label or its name. None clears a tick."""
        name = self.named.get(label, label)
        self.sent.pop(name, None)
        self.sent |= {} if value is None else {name: value}
        return self
