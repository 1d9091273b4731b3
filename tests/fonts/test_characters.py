"""Named sets, and lists as people save them."""

import pytest

from vqfont.errors import InputError
from vqfont.fonts import charset, is_hanzi, read_characters, select_characters
from vqfont.fonts.characters import distinct


@pytest.fixture
def read(tmp_path):
    def read(data, encoding=None):
        (tmp_path / "list.txt").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_characters(tmp_path / "list.txt", encoding)

    return read


@pytest.mark.parametrize(
    ("name", "hanzi"), [("common", 3500), ("3500", 3500), ("GB2312", 6763), ("big5", 13063), ("JIS X 0208", 6356)]
)
def test_named_sets_have_their_standards_sizes(name, hanzi):
    # Big5 and JIS X 0208 count a few ideographs, such as 兙 and 仝, among their symbols.
    assert sum(map(is_hanzi, charset(name))) == hanzi


@pytest.mark.parametrize(
    "data",
    [
        "永\r\n和\r\n九".encode("utf-8-sig"),
        "永和九".encode("utf-16"),
        "永\n和\n九\n".encode("utf-16-be").join([b"\xfe\xff", b""]),
        "永和九".encode("utf-32"),
        " 永和九\u3000\n\n永和九\t",
        'char,count\n"永",5929\n"和",20\n"九",1\n',
        "1. 永\u200b\n2. 和\ufe00\n3. 九\x1a",
        "U+6C38, uni548C\n0x4e5d",
        '["\\u6c38\\u548c", "\\u4e5d"]',
        '["\\u6c381\\u548c2024", "\\U00004e5da"]',
        "&#x6C38;&#x548c; \\u{4e5d}",
        "&#27704;&#21644; &#x4e5d;",
        "永-和 U+4E5D?",
        "永 1920x1080 和 50x4e00 九 immunized",
        "6C38\n548C\n4E5D\n",
    ],
)
def test_layouts_and_unicode_encodings(read, data):
    assert read(data) == "永和九"


@pytest.mark.parametrize(
    "text", ["\\u4e00-\\u4e03", "[\\u4E00-\\u4E03]+", "U+4E00–4E03", "U+4E00 ~ U+4E03", "4E00—4E03", "[一-七a-z]"]
)
def test_ranges_as_people_write_them(read, text):
    assert read(text) == "一丁丂七"


def test_a_wildcard_of_css_is_a_range(read):
    assert read("unicode-range: U+4E0?, U+6C38;") == "一丁丂七丄丅丆万丈三上下丌不与丏永"


def test_a_surrogate_pair_is_one_character(read):
    assert read('"\\ud842\\udfb7\\u91ce"') == "𠮷野"


def test_ranges_radicals_and_combining_marks(read):
    assert read("U+4E00-4E02") == "一丁丂"
    assert "水" in read("\u2f54")
    assert distinct("か\u3099\uf900") == "が\uf900"


@pytest.mark.parametrize(("text", "encoding"), [("永和九年", "gbk"), ("龍年", "big5")])
def test_a_legacy_encoding_is_read_when_named_and_never_guessed(read, text, encoding):
    with pytest.raises(InputError, match=f"--encoding {encoding}"):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (" \n", "no characters"),
        (b"PK\3\4\x14\0\x9c\xfe", "plain text"),
        ("U+0000-FFFFF", "past 60,000"),
    ],
)
def test_bad_lists_name_their_cause(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_sources_are_joined_in_order():
    assert select_characters("龘永 永", None, ["common"])[:3] == "龘永一"
    with pytest.raises(InputError, match="gb2312"):
        select_characters(charsets=["gb9999"])
    with pytest.raises(InputError, match="--chars"):
        select_characters(" ")
