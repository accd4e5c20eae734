"""What the words in a name suggest."""

import re

from dq.model.names import singular, words


def _set(written: str) -> frozenset[str]:
    return frozenset(map(singular, written.split()))


def is_identifier(name: str) -> bool:
    return not IDENTIFIERS.isdisjoint(words(name)[-1:])


def is_flag(name: str) -> bool:
    return words(name)[:1] in (["is"], ["has"])


def is_category(name: str) -> bool:
    """Goes by the noun that the name ends in: `owner_type` is one, and `region_owner` is not."""
    said = words(name)
    if said[1:] and said[-1] in {"name", "code", "cd", "label"}:
        said.pop()
    return not CATEGORIES.isdisjoint(said[-1:]) or is_flag(name)


IDENTIFIERS = _set("id uuid guid key code no nr num number ref reference sku isbn slug token")
LABELS = _set("name title email username login")
PERIODS = _set("year quarter month week day date hour")
AMOUNTS = _set("level size scale line frequency period unit")
SELF_REFERENCES = {"parent", "parentid", "managerid", "supervisorid", "reportto"}
MAKING = _set("created create creation inserted added placed loaded ingested")
EDITING = _set("updated modified update changed edited last")

CATEGORIES = _set("""
    status state type kind category class tier level rating grade stage phase step mode method
    channel currency country continent region territory language lang locale timezone unit plan
    priority severity size color colour genre segment platform device browser os format flag role
    environment env department division direction action event result outcome reason frequency
    period season weekday carrier medium scale line brand condition visibility protocol active
    enabled""")
CATEGORY_VALUES = _set("""
    yes no y n true false t f on off new open closed pending active inactive paid unpaid shipped
    delivered cancelled canceled refunded returned failed success ok error done complete completed
    draft published archived approved rejected low medium high small large s m l xl red green blue
    north south east west web app mobile store online card cash credit debit free basic standard
    pro premium daily weekly monthly yearly public private usd eur gbp jpy""")

PEOPLE = _set("""
    person people user customer client employee staff member contact patient student teacher author
    owner manager assignee agent rep driver guest buyer seller sender recipient subscriber account
    profile lead candidate applicant passenger player actor doctor nurse holder cardholder payer
    payee reviewer approver creator editor operator spouse mother father child partner supervisor
    salesperson visitor donor tenant resident composer handler cashier reporter requester
    submitter""")
TRAITS = _set("gender sex religion ethnicity nationality marital diagnosis")
PERSONAL = TRAITS | _set("""
    email phone telephone tel fax address addr street zipcode postcode postal ssn passport iban bic
    cvv cvc dob birth birthday born salary wage surname forename nickname fname lname ip password
    passwd pwd passphrase secret otp credential taxvat vorname nachname prenom apellido cognome
    telefon telefono adresse direccion correo gehalt salaire salario geburtsdatum passwort""")
EARNINGS = _set("pay compensation income earnings")
PERSONAL_AS_HEAD = EARNINGS | _set("mail mobile zip race login token salt pin cookie photo avatar")
OF_A_CARD = _set("""
    number num no last four exp expiry expiration owner holder cid enc encrypted hash masked""")
# After a noun, these say in which form it is held, or which of several it is.
FORMS = OF_A_CARD | _set("""
    amount amt rate total value code hashed digest raw text data string key name url path file month
    year date digit ss start issue to from home work old new usd eur gbp annual monthly hourly""")
# These say something about a value, and do not hold it.
FACTS_ABOUT = _set("""
    id count at verified length type status sent enabled confirmed required visible template format
    attempt flag method""")
PERSONAL_RUN_TOGETHER = re.compile(
    "(first|last|middle|full|given|family|maiden|user|nick|display|screen|sur)name|email|password|"
    "phone(number|no)|birthda|dateofbirth|postalcode|socialsecurity|creditcard|"
    "(api|access|private|secret|license|licence|session)key|sessionid|"
    "(card|account|routing|licen[cs]e|insurance)(number|num|no)$|(tax|national|vat)(id|number)|"
    "forwardedfor|remotehost|(cc|card)(last|exp|holder)"
)
PERSONAL_IN_PEOPLE = _set("""
    name age lat latitude lon lng long longitude location picture note bio comment
    city hash initial handle alias""")
OF_A_BODY = _set("weight height")
GOODS = _set("order item product shipment quote cart parcel package attribute")
ARRANGING = _set("sort sorted order group grouped filter filtered search partition rank index")
GIVEN_NAMES = frozenset(
    """
    aaron adam ahmed aisha alan albert alejandro alex alexander ali alice amanda amy ana andrea
    andrew angela ann anna anne anthony antonio ashley barbara ben benjamin betty bob brian bruno
    carl carlos carmen carol catherine charles charlie chen chris christopher claire daniel dave
    david deborah diana diego dmitri donald donna dorothy edward elena elizabeth emily emma eric
    erin eva eve fatima francesco frank gary george giulia giuseppe grace hannah hans harry heidi
    helen henry hiroshi ian ines ivan jack jacob james jan jane jason javier jean jeff jennifer
    jessica jim joe john jonathan jorge jose joseph joshua juan judy julia julie karen karl kate
    kenneth kevin klaus lars laura lena leo liam linda lisa luca lucas lucy luis lukas marco
    margaret maria marie mario mark marta martin mary matthew mehmet melissa mia michael michelle
    miguel mike mohammed muhammad nancy natalia nicole noah olga oliver olivia omar oscar pablo
    patricia patrick paul pedro peter pierre priya rachel rahul raj rebecca richard robert ronald
    rosa ruth ryan sam samuel sandra sara sarah scott sergei sharon simon sofia sophie stefan
    stephen steve steven susan sven thomas tim timothy tom wei william yuki zoe""".split()  # noqa: SIM905
)
