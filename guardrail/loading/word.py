"""A Word document as HTML, by mammoth, after what Word computes for display has been written into it as text."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from zipfile import ZipFile

import mammoth
from lxml import etree

from guardrail.io.word_xml import MAX_STYLE_DEPTH, Element, attribute, child, is_on, name_of, qualified
from guardrail.loading.list_labels import label_of

_UNSEEN = ("vanish", "strike", "dstrike")

_LEVELS = 9
_FORMATS = {"decimal": "1", "decimalZero": "01", "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i"}
_FORMATS |= {"upperRoman": "I"}
_UNREAD = {"pic": "pictures", "imagedata": "pictures", "chart": "charts", "relIds": "diagrams"}
_UNREAD |= {"OLEObject": "embedded objects", "altChunk": "embedded documents", "subDoc": "embedded documents"}
_MATH_FORMS = {"f": "{num}/{den}", "sSup": "{e}^{sup}", "sSub": "{e}_{sub}", "sSubSup": "{e}_{sub}^{sup}"}
_MATH_FORMS |= {"sPre": "_{sub}^{sup} {e}", "limLow": "{e}_{lim}", "limUpp": "{e}^{lim}", "func": "{fName} {e}"}
# The number of a note would read as a citation, or run into the number before it.
_NOTE_LINK = r'<a href="#(?:foot|end)note-[^<>]*>[^<>]*</a>'


def word_as_html(package: ZipFile) -> tuple[str, list[str]]:
    """The document's markup, and the kinds of content in it that cannot be read."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    parts = {name: package.read(name) for name in package.namelist() if name.endswith((".xml", ".rels"))}
    roots = {name: etree.fromstring(data, parser) for name, data in parts.items() if re.match(r"word/[^/]+$", name)}
    by_kind = {name_of(root): root for root in roots.values()}
    styles, unread = _Styles(by_kind.get("styles")), list[str]()
    for name, root in roots.items():
        if name_of(root) in ("document", "footnotes", "endnotes"):
            _drop_unseen(root, styles)
            _write_out_fields(root)
            unread += _Numbering(by_kind.get("numbering"), styles).write_labels(root)
            unread += [_UNREAD[name_of(each)] for each in root.iter(*(f"{{*}}{kind}" for kind in _UNREAD))]
            parts[name] = etree.tostring(root)
    with ZipFile(shown := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    pictures = mammoth.images.img_element(lambda _: {})  # only the description is kept
    result = mammoth.convert_to_html(shown, convert_image=pictures, include_embedded_style_map=False)
    unread += ["symbols of a special font" for each in result.messages if "w:sym" in each.message]
    return re.sub(_NOTE_LINK, "", result.value), unread


def _integer(element: Element | None, default: int, name: str = "val") -> int:
    return int(given) if re.fullmatch(r"\d{1,9}", given := attribute(element, name) or "") else default


def _add(parent: Element, name: str, value: str | None = None) -> Element:
    root = parent.getroottree().getroot()
    return etree.SubElement(parent, qualified(root, name), {} if value is None else {qualified(root, "val"): value})


def _new_run(parent: Element, text: str) -> Element:
    _add(run := _add(parent, "r"), "t").text = text
    return run


def _remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


class _Styles:
    def __init__(self, root: Element | None) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in (() if root is None else root.iter("{*}style"))}
        self._found: dict[tuple[str | None, str], Element | None] = {}

    def setting(self, name: str | None, path: str) -> Element | None:
        """A setting of a style, or of the nearest style that it is based on."""
        if (name, path) not in self._found:
            style, found = self._by_id.get(name), None
            for _ in range(MAX_STYLE_DEPTH):
                if style is None or (found := child(style, path)) is not None:
                    break
                style = self._by_id.get(attribute(child(style, "basedOn")))
            self._found[name, path] = found
        return self._found[name, path]

    def has(self, properties: Element | None, paragraph_style: str | None, effect: str) -> bool:
        """Whether a run has an effect. Its own setting decides, and else its two styles toggle each other."""
        if (own := child(properties, effect)) is not None:
            return is_on(own)
        names = (paragraph_style, attribute(child(properties, "rStyle")))
        outer, inner = (is_on(self.setting(name, f"rPr/{effect}")) for name in names)
        return outer or inner if effect == "dstrike" else outer != inner


def _drop_unseen(root: Element, styles: _Styles) -> None:
    """Take out hidden and struck-out text. Of content that is stored twice, mammoth reads only the fallback."""
    etree.strip_elements(root, "{*}Choice", "{*}moveFrom", with_tail=False)
    for paragraph in [*root.iter("{*}p")]:
        style = attribute(child(paragraph, "pPr/pStyle"))
        for run in [*paragraph.iter("{*}r")]:
            # A run of an equation has two lists of properties, and Word's own is the last.
            properties = next(run.iterchildren("{*}rPr", reversed=True), None)
            is_own = next(run.iterancestors("{*}p"), None) is paragraph
            if is_own and any(styles.has(properties, style, effect) for effect in _UNSEEN):
                run[:] = run.findall("{*}fldChar")
        if styles.has(child(paragraph, "pPr/rPr"), style, "vanish") and paragraph.find(".//{*}t") is None:
            _remove(paragraph)  # so that it takes no number


def _write_out_fields(root: Element) -> None:
    """Turn what mammoth would drop into ordinary text."""
    for equation in [*root.iter("{*}oMath")]:
        is_displayed = next(equation.iterancestors("{*}oMathPara"), None) is not None
        text = _linear(equation)
        equation.addnext(_new_run(equation, f" {text} " if is_displayed else text))
        _remove(equation)
    for mark in [*root.iter("{*}cr", "{*}ptab")]:
        mark.tag = str(mark.tag).removesuffix(name_of(mark)) + ("br" if name_of(mark) == "cr" else "tab")
    etree.strip_tags(root, "{*}fldSimple", "{*}oMathPara", "{*}dir", "{*}bdo", "{*}ruby", "{*}rubyBase")


def _linear(node: Element) -> str:
    """An equation on one line, with brackets wherever its layout groups terms."""
    kind = name_of(node)
    if kind == "t":
        return node.text or ""
    if kind.endswith("Pr") or kind == "del":
        return ""
    pieces = [(name_of(each), _linear(each)) for each in node if not name_of(each).endswith("Pr")]
    texts, parts = [text for _, text in pieces], {name: _grouped(text) for name, text in pieces}

    def sign(name: str, default: str) -> str:
        return default if (given := attribute(child(node, f"{kind}Pr/{name}"))) is None else given

    if form := _MATH_FORMS.get(kind):
        text = re.sub(r"\{(\w+)\}", lambda part: parts.get(part[1], ""), form)
        before = node.getprevious()
        return (
            f" {text}" if before is not None and name_of(before) == "r" and _linear(before)[-1:].isdecimal() else text
        )
    if kind == "d":
        return sign("begChr", "(") + sign("sepChr", "|").join(texts) + sign("endChr", ")")
    if kind == "rad":
        return f"{parts.get('e', '')}^(1/{parts['deg']})" if parts.get("deg") else f"√{parts.get('e', '')}"
    if kind == "nary":
        limits = "".join(mark + parts[name] for name, mark in (("sub", "_"), ("sup", "^")) if parts.get(name))
        return f"{sign('chr', '∫')}{limits} {parts.get('e', '')}"
    if kind in ("acc", "bar"):
        return "".join(texts) + sign("chr", "\u0302" if kind == "acc" else "\u0305")
    return {"m": "; ", "eqArr": "; ", "mr": ", "}.get(kind, "").join(texts)


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\d.]*|[^\W\d_]+|\([^()]*\)", text) else f"({text})"


class _Numbering:
    """Counts paragraphs as Word does. Lists that share a definition count on, unless one overrides its start."""

    def __init__(self, root: Element | None, styles: _Styles) -> None:
        def by_id(name: str, key: str) -> dict[str | None, Element]:
            return {attribute(each, key): each for each in (() if root is None else root.iterfind(f"{{*}}{name}"))}

        self._lists, self._definitions = by_id("num", "numId"), by_id("abstractNum", "abstractNumId")
        self._styles = styles
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[Element, int]] = set()

    def write_labels(self, root: Element) -> Iterator[str]:
        """Put each numbered paragraph's label before its text, and yield what cannot be written as Word shows it."""
        for paragraph in [*root.iter("{*}p")]:
            properties = child(paragraph, "pPr")
            if properties is None or child(properties, "rPr/del") is not None:
                continue
            style = attribute(child(properties, "pStyle"))
            instance = self._lists.get(attribute(self._setting(paragraph, style, "numId")))
            if instance is None or (definition := self._definition(instance)) is None:
                continue
            levels = {
                _integer(each, 0, "ilvl"): each for part in (definition, instance) for each in part.iter("{*}lvl")
            }
            linked = (depth for depth, level in levels.items() if style and attribute(child(level, "pStyle")) == style)
            depth = _integer(self._setting(paragraph, style, "ilvl"), next(linked, 0))
            if depth not in levels:
                continue
            counts = self._count(instance, definition, levels, depth)
            if (form := attribute(child(levels[depth], "numFmt"))) == "bullet":
                continue
            if form not in (*_FORMATS, "none", None):
                yield "the style of some list numbers, which are given in digits"
            label = _label(levels, counts, depth)
            # Without its list, mammoth leaves the paragraph as it is.
            etree.strip_elements(properties, "{*}numPr")
            _add(unlisted := _add(properties, "numPr"), "ilvl", "0")
            _add(unlisted, "numId", "0")
            if label and any(text.text for text in paragraph.iter("{*}t")):
                properties.addnext(_new_run(paragraph, f"{label} "))

    def _setting(self, paragraph: Element, style: str | None, name: str) -> Element | None:
        own = child(paragraph, path := f"pPr/numPr/{name}")
        return self._styles.setting(style, path) if own is None else own

    def _definition(self, instance: Element) -> Element | None:
        definition = self._definitions.get(attribute(child(instance, "abstractNumId")))
        if style := attribute(child(definition, "numStyleLink")):
            linked = self._lists.get(attribute(self._styles.setting(style, "pPr/numPr/numId")))
            return self._definitions.get(attribute(child(linked, "abstractNumId")))
        return definition

    def _count(self, instance: Element, definition: Element, levels: dict[int, Element], depth: int) -> dict[int, int]:
        counts = self._counts.setdefault(definition, {})
        starts = {level: _integer(child(each, "start"), 0) for level, each in levels.items()}
        for override in instance.iterfind("{*}lvlOverride"):
            if (start := child(override, "startOverride")) is not None:
                starts[level := _integer(override, 0, "ilvl")] = _integer(start, 1)
                if level == depth and (instance, depth) not in self._begun:
                    counts.pop(depth, None)
        self._begun.add((instance, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else starts[depth]
        for level in range(_LEVELS):
            if level < depth:
                counts.setdefault(level, starts.get(level, 1))
            elif level > depth and depth < _integer(child(levels.get(level), "lvlRestart"), level):
                counts.pop(level, None)
        return counts


def _label(levels: dict[int, Element], counts: dict[int, int], depth: int) -> str:
    def number(place: re.Match[str]) -> str:
        level = int(place[1]) - 1
        count, form = counts.get(level, 1), attribute(child(levels.get(level), "numFmt")) or "decimal"
        kind = _FORMATS.get(form, "1")
        if form == "none":
            return ""
        if is_on(child(levels[depth], "isLgl")) and kind.isalpha():
            return str(count)
        if kind in ("a", "A") and 0 < count < 1000:  # after "z", Word has "aa" and "bb"
            return label_of((count - 1) % 26 + 1, kind) * ((count - 1) // 26 + 1)
        return label_of(count, kind)

    return re.sub(r"%([1-9])", number, (attribute(child(levels[depth], "lvlText")) or "")[:200])
