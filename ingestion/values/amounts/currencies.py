"""Currencies, by their ISO 4217 codes, their signs and their names."""

import re
import unicodedata

USD = "USD"

_MAJOR = "AED AUD BRL CAD CHF CNH CNY DKK EUR GBP HKD IDR INR JPY KRW MXN MYR NOK NZD PLN RMB SEK SGD THB TWD USD ZAR"
_MINOR = (
    "AFN AOA ARS AZN BBD BDT BGN BIF BMD BND BSD BWP BYN BZD CDF CLP COP CRC CVE CZK DJF DZD EGP ERN ETB FJD FKP "
    "GHS GIP GMD GNF GTQ GYD HNL HRK HTG HUF ILS IQD ISK JMD JOD KES KGS KHR KMF KPW KWD KYD KZT LKR LRD LSL LYD MAD "
    "MDL MGA MKD MMK MRU MUR MVR MWK MZN NGN NIO NPR OMR PAB PEN PGK PHP PKR PYG QAR RON RSD RUB RWF SAR SBD SDG SHP "
    "SLE SLL SRD SSP STN SYP SZL TJS TND TRY TTD TZS UAH UGX UYU UZS VND VUV XAF XCD XCG XOF XPF YER ZMW ZWG ZWL"
)
# Far more often a word, a name or an abbreviation, as in "Sdn Bhd", than money.
_WORDS = "ALL AMD ANG AWG BAM BHD BOB BTN CUP DOP GEL IRR LAK LBP MNT MOP NAD SCR SOS SVC TMT TOP VES WST"

MAJOR_CODES = frozenset(_MAJOR.split())
"""These mean money wherever they stand, in any case."""
MAJOR_NUMBERS = frozenset({"156", "208", "344", "392", "578", "702", "752", "756", "784", "826", "978"})
# KGS is the som, and much more often kilograms.
LIKELY_CODES = MAJOR_CODES | frozenset(_MINOR.split()) - {"KGS"}
CODES = LIKELY_CODES | frozenset(_WORDS.split())

_DOLLARS = re.compile(r"(?:US|UNITEDSTATES)?(?:\$|DOLLARS?)|\$?USD\$?|\$US|美元")
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₺": "TRY", "S$": "SGD", "EURO": "EUR", "EUROS": "EUR"}
_NAME = re.compile(
    r"(?:A|AU|C|CA|HK|NT|NZ|R|SG)\$|KR|DKR|NKR|SKR|SFR|ZŁ|KČ|RM|RS|DHS|元|円|(?i:евро|руб)"  # noqa: RUF001
    r"|人民[币幣元]|[欧歐日港韩韓]元|[港新台][币幣]|英[镑鎊]|ユーロ|원"
    r"|(?:SINGAPORE|HONGKONG|HK|AUSTRALIAN|CANADIAN|NEWZEALAND|TAIWAN)DOLLARS?|BRITISHPOUNDS?|(?:POUNDS?)?STERLING"
    r"|(?:[A-Z]+(?:AN|SH|ESE)|SWISS|UAE|SAUDI|PHILIPPINE)?"
    r"(?:YEN|YUAN|RENMINBI|KRON(?:E|ER|A|OR)|FRANCS?|DIRHAMS?|RUPEES?|RUPIAH|RINGGIT|RIYALS?|RO?UBLES?|Z[LŁ]OTY|PESOS?)"
    r"|(?:US)?CENTS?|USC|TURKISHLIRA|KOREANWON|SOUTHAFRICANRAND|BRAZILIANREAL"
)


def currency_of(text: str, codes: frozenset[str] = CODES) -> str | None:
    """The currency that the whole text names, as its code where that is certain. None if it names none."""
    key = "".join(text.replace(".", "").replace("'", "").split()).upper()
    if _DOLLARS.fullmatch(key):
        return USD
    if key in codes or _NAME.fullmatch(key) or (len(key) == 1 and unicodedata.category(key) == "Sc"):
        return _SIGNS.get(key, key)
    return _SIGNS.get(key)
