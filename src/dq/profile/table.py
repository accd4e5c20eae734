"""Drafts one table's suite, from its schema and its rows."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from dq.db.capacity import bare_type, written_type
from dq.db.files import Files
from dq.db.lineage import derived_columns
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError
from dq.model.marks import Certainty
from dq.model.results import now
from dq.model.wording import counted
from dq.privacy.policy import Policy, Privacy
from dq.privacy.resolving import policy_of
from dq.profile import ailments, keys, personal, references
from dq.profile.catalogue import Catalogue, keys_among
from dq.profile.choices import Choices
from dq.profile.daily import prefix_of
from dq.profile.draft import HAS_COLUMNS, Draft, Proposal, guess
from dq.profile.fields import choose_fields, hidden_within
from dq.profile.guesses import beside_usual, freshness_guess, null_guess, usual_check, value_guesses
from dq.profile.relations import relations
from dq.profile.scanning import count_rows, scan
from dq.profile.stated import allowing
from dq.profile.tally import Tally
from dq.profile.wrong import Harm, Wrong
from dq.project.suites import Suite
from dq.project.yaml_file import as_list

Progress = Callable[[int, int], None]
"""Hears how many rows were read, and of how many."""

_MAX_ENUM_MEMBERS = 300


def draft_suite(
    db: Snapshot,
    catalogue: Catalogue,
    choices: Choices,
    privacy: Privacy,
    suite: Suite,
    progress: Progress,
    renamed: Sequence[str] = (),
) -> Draft:
    """`renamed` are columns that may be sensitive ones under another name."""
    name = suite.table
    table = db.table(name)
    rows = count_rows(db, table)
    clock = dt.datetime.fromisoformat(db.local(now()))
    names = [column.name for column in table.declared]
    about_people = personal.is_about_people(table.name, names)

    def tallied(names: list[str]) -> list[Tally]:
        return scan(db, table, names, clock, rows, lambda read: progress(read, rows))

    columns = tallied([name for name in names if not choices.excludes(name)])
    if not columns:
        raise DqError("every column is excluded")
    fields = choose_fields(columns, names, choices)
    inner = iter(tallied([name for tally in columns for name in fields[tally]]))
    tallies = [each for tally in columns for each in [tally, *islice(inner, len(fields[tally]))]]
    sensitive = [
        t.column.name for t in tallies if personal.is_sensitive(t, table.name, about_people)
    ]
    sensitive += [name for name in renamed if name not in sensitive]
    for tally in columns:
        sensitive += hidden_within(tally, sensitive, choices, about_people)
    # Bad rows are shown by their primary key, even where that is not checked.
    for key in filter(choices.excludes, table.primary_key):
        if personal.has_personal_name(key, about_people):
            sensitive.append(key)
    origins, doubts = derived_columns(db, table), []
    if untraced := [n for n in sensitive if not all(o.traced for o in origins.get(n, ()))]:
        doubts.append(
            f"{', '.join(untraced)} cannot be traced to a table's column; grant SHOW VIEW"
        )
        if privacy.surest_in(suite.id.source) is Certainty.SURE:
            # They are hidden as it is, and a mark on them would hide every other table.
            sensitive = [name for name in sensitive if name not in untraced]
    policy = policy_of(privacy, db, replace(suite, sensitive=tuple(sensitive))).policy
    # Of a document with a sensitive field, the other fields may be described.
    marked = [t.column.name for t in tallies if not t.fields and policy.why(t.column.name)]
    hidden = [name.lower() for name in sensitive + marked]
    drafter = _Drafter(db, table, catalogue, choices, tallies, policy, hidden, about_people)
    proposals = drafter.proposals()
    wrong = {*(each.wrong for each in proposals), *map(ailments.zero_dates, tallies)}
    found = sorted((each for each in wrong if each and each.bad), key=str)
    return Draft(name, rows, sensitive, proposals, doubts=doubts, wrong=found)


def column_types(db: Snapshot, table: Table, policy: Policy) -> dict[str, str | None]:
    """As a suite holds them. A file declares none: its types change with its values."""
    types: dict[str, str | None] = {}
    for column in table.declared:
        written = "" if isinstance(db, Files) else written_type(column)
        if column.members and (
            policy.why(column.name) or personal.names_people(column.name, column.members)
        ):
            written = bare_type(written)
        types[column.name] = written or None
    return types


@dataclass(frozen=True)
class _Drafter:
    db: Snapshot
    table: Table
    catalogue: Catalogue
    choices: Choices
    tallies: list[Tally]
    policy: Policy
    hidden: list[str]
    about_people: bool

    @cached_property
    def declared_keys(self) -> list[list[str]]:
        return keys_among(self.table.indexes)

    @cached_property
    def required(self) -> set[str]:
        """SQLite lets a NULL into a primary key, which is a fault all the same."""
        primary_key = self.table.primary_key
        return {c.name for c in self.table.declared if not c.nullable or c.name in primary_key}

    @cached_property
    def shown(self) -> list[Tally]:
        return [tally for tally in self.tallies if not self._hides(tally)]

    def proposals(self) -> list[Proposal]:
        links = [*self._keys(), *self._references()]
        own = [each for tally in self.tallies for each in self._of_column(tally, links)]
        lasting = [] if prefix_of(self.table.name) else self.shown
        fresh, usual = freshness_guess(lasting), usual_check(lasting)
        own += ailments.text_checks(self.db, self.table, self.tallies)
        proposals = [*own, *filter(None, [fresh]), *self._of_table(usual)]
        proposals += [each for each in links if each.column is None]
        if not isinstance(self.db, Files):
            proposals += relations(self.db, self.table, self.shown)
        if usual:
            proposals = list(beside_usual(proposals))
        places = {tally.column.name: place for place, tally in enumerate(self.tallies)}
        return sorted(proposals, key=lambda each: places.get(each.column or "", len(places)))

    def _of_column(self, tally: Tally, links: list[Proposal]) -> list[Proposal]:
        name = tally.column.name
        related = [each for each in links if each.column == name]
        parents = [p for p in related if p.kind == "references" and not p.disabled]
        proposals = [*filter(None, [self._not_null(tally)]), *related]
        if members := self._enum(tally):
            proposals.append(members)
        elif not parents:
            is_key = [name] in self.declared_keys
            proposals += value_guesses(tally, self._hides(tally), is_key)
        room = ailments.headroom_check(self.db, self.table, self.policy, tally, parents)
        proposals += [room] if room else []
        return [proposal.under(name) for proposal in proposals]

    def _not_null(self, tally: Tally) -> Proposal | None:
        name = tally.column.name
        if name in self.choices.not_null:
            problem = f"{name} has {counted(tally.nulls, 'NULL')}, so --not-null will fail"
            return Proposal("not_null", problem=problem if tally.nulls else None)
        if name in self.required:
            wrong = Wrong(Harm.BROKEN_KEY, name, "a forbidden NULL", tally.nulls, tally.rows)
            return allowing(Proposal("not_null"), wrong)
        return null_guess(tally)

    def _enum(self, tally: Tally) -> Proposal | None:
        members = list(tally.column.declared.members) if tally.column.declared.is_enum else []
        others = sum(count for value, count in tally.kept.items() if value not in members)
        # MySQL's catalogue spells an emoji as a question mark.
        misspelled = others and "?" in "".join(members)
        if not 0 < len(members) <= _MAX_ENUM_MEMBERS or misspelled:
            return None
        what = "'', which is no member of its ENUM,"
        wrong = Wrong(Harm.NO_MEMBER, tally.column.name, what, others, tally.values)
        if self._hides(tally) or personal.lists_people(tally, members):
            is_told = others and "" not in members
            return allowing(Proposal("length", {"min_value": 1}), wrong) if is_told else None
        return allowing(Proposal("in_set", {"value_set": members}), wrong)

    def _keys(self) -> Iterator[Proposal]:
        for names in self.declared_keys:
            if key := self._tallies_of(names):
                yield keys.declared_key(self.db, self.table, key, self.required)
        yield from keys.found_keys(
            self.db, self.table, self.tallies, self.declared_keys, self.about_people
        )

    def _references(self) -> Iterator[Proposal]:
        declared: list[Tally] = []
        checked: set[tuple[str, ...]] = set()
        for key in references.lasting_keys(self.db, self.table):
            if children := self._tallies_of(key.child.columns):
                proposal = references.declared_reference(self.db, self.table, key, children[0])
                if proposal.kind == "references" and key.child.columns in checked:
                    named = {"name": f"in {', '.join(as_list(proposal.arguments['to']))}"}
                    proposal = replace(proposal, arguments=proposal.arguments | named)
                declared += children
                checked.add(key.child.columns)
                yield proposal
        for tally in self.tallies:
            if tally not in declared and (
                found := references.found_reference(self.db, self.table, tally, self.catalogue)
            ):
                yield found.under(tally.column.name)

    def _of_table(self, usual: Proposal | None) -> Iterator[Proposal]:
        types = column_types(self.db, self.table, self.policy)
        kept = {name: types[name] for name in types if not self.choices.excludes(name)}
        yield Proposal(HAS_COLUMNS, {"types": kept})
        yield from filter(None, [ailments.constraints_check(self.db, self.table, self.choices)])
        rows = self.tallies[0].rows
        if rows >= 20 and self.table.name not in self.catalogue.daily:
            half = rows // 2
            floor = half - half % 10 ** (len(str(half)) - 1)
            yield guess("row_count", f"{rows:,} now", min_value=floor)
        grows = self.table.serial or any(tally.recent_hours for tally in self.tallies)
        if usual:
            yield usual
        elif rows >= 100 and grows and not prefix_of(self.table.name):
            yield guess("steady", "rows added in a day, against its own history", of="growth")
        elif rows >= 100:
            yield guess("steady", "the row count, against its own history")

    def _tallies_of(self, names: Sequence[str]) -> list[Tally]:
        """Those of all the names, or none if one is excluded."""
        by_name = {tally.column.name.lower(): tally for tally in self.tallies}
        found = [by_name[name.lower()] for name in names if name.lower() in by_name]
        return found if len(found) == len(names) else []

    def _hides(self, tally: Tally) -> bool:
        name = f"{tally.column.name.lower()}."
        return any(name.startswith(f"{hidden}.") for hidden in self.hidden)
