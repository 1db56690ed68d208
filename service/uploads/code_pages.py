"""Detection of the code page of text in the Latin script.

On names and short labels, chardet alone takes many Western files for another code page. Its choice
therefore counts only if the Windows-1252 reading also breaks Western spelling.
"""

import re

from elengine.core.errors import UnreadableFile

WESTERN_CODE_PAGE = "windows-1252"
CODE_PAGES = (
    *(WESTERN_CODE_PAGE, "windows-1250", "iso8859-2", "windows-1254", "windows-1257"),
    *("cp850", "cp852", "mac-roman"),
)
MAX_SAMPLE_WORDS = 2_000
# Of the distinct words that two code pages read differently, this fraction must be misspelt.
MIN_MISSPELT_FRACTION = 0.2
# With fewer misspelt words, chardet may confuse the other code pages, so the file is refused.
MIN_CONCLUSIVE_WORDS = 10

_WORD_PATTERN = re.compile(rb"[A-Za-z\x80-\xff]+")
_LETTER = "[a-zA-ZÀ-ÖØ-öø-ÿšžœŠŽŒ]"
# What the letters of other code pages become in Windows-1252, in positions where Western words
# almost never have them.
_MISSPELLING_PATTERNS = (
    "\ufffd",  # an unassigned byte
    f"{_LETTER}[¡¢£¤¥¦§¨©ª«¬¯±³¶¹º»¼¾¿‚ƒ„”†‡ˆ‰‹›˜Ÿ]{_LETTER}",  # a symbol in a word
    f"{_LETTER}{{4}}[¡³¿¾‚Ÿ]$|^[£¥¦ª¯³¼‚Ÿ]{_LETTER}{{3}}",  # or at its edge
    f"{_LETTER}[ŠŽØ][a-z]|[a-z][ŠŽØ]$",  # a capital in a word
    "(?i:[ìù][a-zà-ÿ]|[a-z]{2}[eo]ò$|ò[aiouð])",  # ě, ů, ň
    "(?i:è([aioukáíý]|n[aiáíý]|ev[ao]|en[aiáíý])|[aáí]è(?!r)|[a-z]{3}iè$)|^È[ejm][a-z]",  # č
    "(?i:ø.*[áíýšž]|[áíýšž].*ø|^[pt]ø[ei][a-z])",  # ř
    "(?i:[aeiy]æ$|iæe|œ(?![uidlstm]))",  # ć, ś
    "(?i:ê[bdgkwz]|[cjs]i?êc|^siê|ñ(?![aeiouáéíóú]))",  # ę, ń
    "(?i:õ$|õ(?!e).*[áéíóú]|[áéíóú].*õ(?!e)|û(?![bcelmnprst]))",  # ő, ű
    "(?i:ã[b-df-hj-np-rt-z]|ç[b-df-hj-np-tv-z]|î[dgjkpvz]|â[jkv])",  # ă, ē, ī, ā
)
# Western abbreviations and spellings that the patterns above would match.
_WESTERN_EXCEPTION_PATTERN = re.compile(
    "[NMT]º|^nº|^[MTD]ª|º[CF]$|±(?:[A-Z]|sd$)|[cdm]m³$"
    "|(?i:^£[b-df-hj-np-tv-xz]|[b-df-hj-lnp-tvxz]œ|çment$|^bêbad)"
)
# Icelandic has these letters too, so they are misspellings only if few words have its others.
_TURKISH_OR_BALTIC_PATTERN = "(?i:[þý]|ð(?![ua]r$))"
_ICELANDIC_PATTERN = re.compile("(?i)[áéíóúæ]")
MIN_ICELANDIC_FRACTION = 0.15


def detect_latin_code_page(sample: bytes) -> str:
    """Return the code page of `sample`, which is from a file that is not valid UTF-8.

    Raises `UnreadableFile` if it is not Windows-1252, and too few words show what it is.
    """
    import chardet

    words = [word for word in dict.fromkeys(_WORD_PATTERN.findall(sample)) if not word.isascii()]
    words = words[:MAX_SAMPLE_WORDS]
    if 2 * sum("\ufffd" not in word.decode(errors="replace") for word in words) > len(words):
        raise UnreadableFile(
            "The file is mostly UTF-8, but is cut short or has text in another encoding. Save it "
            "again in one encoding, or set the option encoding."
        )
    detection = chardet.detect(b" ".join(words), include_encodings=CODE_PAGES)
    code_page = (detection["encoding"] or WESTERN_CODE_PAGE).lower()
    western_words = {word: word.decode(WESTERN_CODE_PAGE, "replace") for word in words}
    disputed_words = [
        text for word, text in western_words.items() if text != word.decode(code_page, "replace")
    ]
    patterns = list(_MISSPELLING_PATTERNS)
    icelandic_count = len(list(filter(_ICELANDIC_PATTERN.search, western_words.values())))
    if icelandic_count < MIN_ICELANDIC_FRACTION * len(words):
        patterns.append(_TURKISH_OR_BALTIC_PATTERN)
    suspect_words = filter(re.compile("|".join(patterns)).search, disputed_words)
    misspelt_count = sum(not _WESTERN_EXCEPTION_PATTERN.search(word) for word in suspect_words)
    if misspelt_count <= MIN_MISSPELT_FRACTION * len(disputed_words):
        return WESTERN_CODE_PAGE
    if misspelt_count < MIN_CONCLUSIVE_WORDS:
        raise UnreadableFile(
            f"The file's accented letters fit {code_page} better than {WESTERN_CODE_PAGE}, but "
            "are too few to be sure; set the option encoding to the file's code page."
        )
    return code_page
