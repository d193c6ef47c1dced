"""Deciding which edits to make in a passage."""

import numpy as np

from nextword.core.arrays import Doubles, Ids, Ints
from nextword.lm.model import LanguageModel
from nextword.tasks.correct import odds
from nextword.tasks.correct.context import ContextScorer
from nextword.tasks.correct.edits import Edits, Proposer
from nextword.tasks.correct.history import RecentText, Remembered
from nextword.tasks.correct.lexicon import NEW, Lexicon, WordCuts
from nextword.tasks.correct.new_words import NewWordModel
from nextword.tasks.correct.options import CorrectOptions
from nextword.tasks.correct.passage import EMPTY, Passage

_ROUNDS = 4  # A change alters its neighbours' context, so several rounds are needed.
_NEARBY = 2  # Of two edits within this many words, the less sure one waits for the next round.
# An edit is dropped if its log-odds are below these, before and after its context is scored.
_HOPELESS_ALONE, _HOPELESS_IN_CONTEXT = -11.0, -6.0


class Editor:
    def __init__(self, model: LanguageModel, lexicon: Lexicon, options: CorrectOptions) -> None:
        self._lexicon, self._options = lexicon, options
        self._new_words = NewWordModel(lexicon)
        self._proposer = Proposer(lexicon)
        self._context = ContextScorer(model, lexicon)

    def edit(self, passage: Passage, earlier: Remembered | None) -> tuple[Edits, Remembered]:
        """Return the edits to make, in order, and what the next passage needs to know."""
        lexicon, caution = self._lexicon, self._options.caution
        cuts = WordCuts.of(passage.spellings.folded)
        as_new = self._new_words.score(passage.spellings.folded, cuts)
        edits = self._proposer.propose(passage, cuts, as_new, self._options.real_words)
        alone = odds.log_odds(passage, edits, odds.word_evidence(lexicon, passage, edits, as_new))
        is_hopeful = alone > _HOPELESS_ALONE + min(caution, 0)
        edits, alone = edits.select(is_hopeful), alone[is_hopeful]
        in_context = self._context_odds(passage, passage.ids, edits)

        # These first verdicts show how often the writer slips, and how often a new word is right.
        is_slip = np.zeros(len(passage), bool)
        is_slip[edits.words[alone + in_context > 0]] = True
        is_new = (passage.entries == NEW) & ~is_slip & ~passage.is_capitalised
        recent = RecentText(earlier, passage, is_slip, is_new)
        evidence = odds.text_evidence(lexicon, passage, edits, recent, as_new.rate)
        fixed = alone + odds.log_odds(passage, edits, evidence) - caution
        return self._winners(passage, edits, fixed, in_context), recent.remembered()

    def _winners(
        self, passage: Passage, edits: Edits, fixed: Doubles, in_context: Doubles
    ) -> Edits:
        """Make the surest edits, then score the others again in their new context."""
        ids, is_edited = passage.ids.copy(), np.zeros(len(passage), bool)
        rounds = [edits.select(_surest(passage, edits, fixed + in_context))]
        while len(rounds) < _ROUNDS and len(made := rounds[-1]):
            places = passage.places[made.words]
            ids[passage.places[made.last_words]] = EMPTY
            ids[places], ids[places + 1] = made.tokens.T
            is_edited[made.words] = is_edited[made.last_words] = True
            is_open = ~is_edited[edits.words] & ~is_edited[edits.last_words]
            is_open &= fixed + in_context > _HOPELESS_IN_CONTEXT
            edits, fixed = edits.select(is_open), fixed[is_open]
            in_context = self._context_odds(passage, ids, edits)
            rounds.append(edits.select(_surest(passage, edits, fixed + in_context)))
        winners = Edits.concatenate(*rounds)
        return winners.select(np.argsort(winners.words))

    def _context_odds(self, passage: Passage, ids: Ids, edits: Edits) -> Doubles:
        gains = self._context.gains(passage, ids, edits)
        return odds.log_odds(passage, edits, odds.context_evidence(gains))


def _surest(passage: Passage, edits: Edits, log_odds: Doubles) -> Ints:
    """Return the winning edits that have no surer one nearby, since one edit may be enough."""
    (winners,) = np.nonzero(log_odds > 0)
    winners = winners[np.lexsort((-log_odds[winners], edits.words[winners]))]
    words, firsts = np.unique(edits.words[winners], return_index=True)
    winners = winners[firsts]
    is_near = (np.diff(words) <= _NEARBY) & (np.diff(passage.lines[words]) == 0)
    overlaps = edits.last_words[winners[:-1]] == words[1:]
    rises, waits = np.diff(log_odds[winners]), np.zeros(len(winners), bool)
    waits[:-1] = is_near & (rises > 0)
    waits[1:] |= is_near & ((rises < 0) | (overlaps & (rises == 0)))
    return winners[~waits]
