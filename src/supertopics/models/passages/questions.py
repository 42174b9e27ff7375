"""What each text column asks for: praise, complaints, or neither, as a title and a body do.

"Staff" is a complaint under "What could we improve?", and praise under "What did you like?".
A question's lean is read from its wording, or else from its answers, or else from the outcome.
"""

import re

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.sentiment import (
    COMPLAINT,
    FULL_ODDS,
    NEUTRAL,
    PRAISE,
    SUBJECT,
    Leans,
    Sentiments,
    are_fragments,
)
from supertopics.models.passages.vectors import membership

# Model-written, for about twenty languages. Each matches from a word's start, or within Chinese,
# Japanese and Korean. Sentence encoders take "liked least" for "liked most" too often to serve.
_PRAISING = r"""
    (?:^|(?<=you.)(?<!would.you.)|(?<=not.)|(?<=n't.)|(?<=dnt.))(?:like|love)\b | like[ds]\b
    | loved\b(?!.one) | enjoy | appreciat | pros\b | ^pro$ | positi[vf] | positie[fv] | good\b
    | best\b(?!.(?:describ|way|time)) | (?:do|did|doing|done|went|going|work|works|worked).well\b
    | strength | strong.point | advantage | ^benefits?$ | main.benefit | ^plus\b | highlight
    | favou?rite | praise | compliment | keep.doing | impress(?:ed|es) | exceeded
    | (?:(?<=most.)|(?<=least.))(?:useful|helpful|valuable|satisfied)
    | gef(?:allen|ällt|iel) | (?:^|war.|besonders.|sie.)gut\b | vorteil | lob\b | stärken
    | aim(?:é|ez) | appréci | plu\b | points?.forts? | avantage
    | gust(?:[óoa]|ado|aron)\b | lo.mejor | ventaja | fortaleza
    | piaciut | punti.di.forza | gost(?:ou|a)\b | vantage[mn] | goed\b | pluspunt | voorde(?:el|len)
    | (?:var|är).bra\b | godt\b | hyvää | podoba | zalet | líbil | tetszett | (?:по)?нрав | сподобал
    | достоинств | плюс | beğen | (?:di|men[gy]?)?[sy]?ukai?\b | kelebihan | أعجب | पसंद
    | 喜欢 | 喜歡 | 满意的 | 滿意的 | 优点 | 優點 | 良かった | よかった | 良い点 | 좋았
    | 좋은.점 | 장점
"""
_COMPLAINING = r"""
    dislik | improv | better\b | cons?\b$ | negati[vf] | negatie[fv] | bad\b | worst | weak
    | disadvantage | drawback | downside | minus\b | suggestion | wish | critici | frustrat | annoy
    | pain.point | wrong\b | hated?\b | stop.doing | disappoint | dissatisf | differently
    | (?:(?<=you.)|(?<=we.)|(?<=to.)|(?<=could.)|(?<=should.))(?:change|fix)\b | missing
    | higher.(?:score|rating) | complaints\b | what.problems
    | verbesser | besser | schlecht | nachteil | kritik | schwächen | stört | amélior | déplu
    | points?.faibles? | inconvénient | mejora | lo.peor | desventaja | sugerencia | miglior[ai]
    | melhor(?:ar|ia) | desvantage | verbeter | beter\b | minpunt | nade(?:el|len) | förbättr
    | bättre | forbedr | parant | popraw | wady | zlepš | улучш | покращ | недостат | минус
    | geliştir | iyileştir | (?:di|mem)?perbaik | (?:di)?tingkatkan | kekurangan | cải.thiện | تحسين
    | सुधार | 改进 | 改進 | 改善 | 缺点 | 缺點 | 不满 | 不滿 | 不満 | 悪かった | 개선 | 단점 | 아쉬
"""
_TURNING = r"""
    not\b | \w+n't | didnt | dont | (?<!at.)least | less\b | nicht | weniger | wenigsten
    | pas\b | moins | no\b(?!.\d) | menos | non\b | meno\b | não | niet\b | minder | inte\b
    | ikke | nie\b | не\b | beğenme | tidak | kurang | لم\b | नहीं | 不 | なかった | 않
"""
# These make a question open, whatever else it says: "How well did we do?", "Comments or ideas".
_OPENING = r"""
    how.(?:good|bad|well|much|satisfied|did.you|do.you) | comments?.(?:or|and)\b | help.us | reason
    | ^(?:q.\d+.)?d(?:id|o).you.(?:like|enjoy) | satisfied.(?:and/or|or|and).dis | why.did.you
"""
_PRAISES, _COMPLAINS, _TURNS, _OPENS = (
    re.compile(rf"(?:(?<!\w)|(?=[\u3040-\ud7a3]))(?:{words})", re.VERBOSE)
    for words in (_PRAISING, _COMPLAINING, _TURNING, _OPENING)
)
# Instructions, such as "Please do not give names", are no part of what is asked.
_ASIDE = re.compile(r"(?<=[?？])[^?？]*\Z|\((?i:if|please|do|at)\b[^()]*\)")
_BETWEEN_WORDS = re.compile(r"[\s_\-.:?!]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)")

# An answer is plain praise or complaint from this probability.
_PLAIN, _FEWEST_PLAIN = 0.75, 6
# So many of a question's plain answers must be praise, or complaints, and so many fewer of the
# others'. An open question draws mostly praise, and a call for complaints draws some too.
_ONE_SIDED, _CONTRAST = np.array([0.92, 0.8]), 0.5
_SIGNS = np.array([1, -1, 0])
_LEAST_CORRELATION, _LEAST_T = 0.2, 4.0


def lean_of_wording(question: str) -> int:
    """`PRAISE`, `COMPLAINT` or `NEUTRAL`. One that asks for both asks for neither."""
    # A survey tool puts the item after its question: "What do you think? - Dislikes".
    asked, _, item = question.replace("’", "'").partition(" - ")
    words = _BETWEEN_WORDS.sub(" ", f"{_ASIDE.sub('', asked)} {item}").strip().lower()
    rest, complains = _COMPLAINS.subn(" ", words)
    praises = _PRAISES.search(rest) is not None
    if praises and _TURNS.search(rest):
        # "What did you like, and what not?"
        return NEUTRAL if len(_PRAISES.findall(rest)) > 1 else COMPLAINT
    if praises == bool(complains) or _OPENS.search(words):
        return NEUTRAL
    return PRAISE if praises else COMPLAINT


def read_leans(
    passages: EmbeddedPassages, heads: Sentiments, outcome: Array | None, better: int
) -> Leans | None:
    """From a sample of the passages, and their texts' `outcome` with NaN gaps. None if none leans.

    `better` is 1 or -1 for the outcome's good end if the texts don't show it, and 0 if unknown.
    """
    leans = np.array([lean_of_wording(question) for question in passages.reader.questions], int)
    if len(leans) < 2 and (leans == NEUTRAL).all():
        return None
    tones, texts = passages.tones().astype(np.float64), passages.spans.texts
    plain, declined = heads.read(tones, texts)[:, [PRAISE, COMPLAINT]] > _PLAIN, passages.declined()
    has_subject = (heads.kind.probabilities(tones)[:, SUBJECT] > 0.5) & ~declined
    by_question = membership(passages.questions, len(leans))
    is_bare = has_subject & are_fragments(texts) & ~plain.any(axis=1)
    mostly_bare = by_question @ is_bare > 0.5 * (by_question @ has_subject)
    votes = by_question @ (plain & has_subject[:, None])
    # "Nothing, all great" is what a content customer says to a call for complaints.
    denials = by_question @ (plain[:, ::-1] & declined[:, None])
    leans = np.where(leans == NEUTRAL, _leans_of_answers(votes + denials, mostly_bare), leans)

    # Only bare answers leave it to the outcome, since a long body goes with a low rating too.
    if outcome is not None and (unsettled := mostly_bare & (leans == NEUTRAL)).any():
        known = ~np.isnan(outcome) & (passages.sizes > 0)
        by_row = membership(passages.spans.row, passages.spans.n_rows)[known]
        raised = (by_row @ by_question.T.multiply(has_subject[:, None])).toarray()
        balance = by_row @ (plain @ [1, -1] + is_bare * _SIGNS[leans][passages.questions])
        direction = _clear_signs(balance[:, None], outcome[known])[0] or better
        signs = direction * _clear_signs(raised, outcome[known])
        leans = np.where(unsettled, (signs[:, None] == _SIGNS).argmax(axis=1), leans)
    if (leans == NEUTRAL).all():
        return None
    own, against = np.where(leans[:, None] == PRAISE, votes, votes[:, ::-1]).T
    return Leans(leans, ((own + FULL_ODDS) / (against + 1)).clip(1, FULL_ODDS))


def _leans_of_answers(votes: Array, mostly_bare: Array) -> Array:
    """From (questions, 2) counts of praise and complaint. A title is as kind as its body."""
    others = votes.sum(axis=0) - votes
    own, rest = (v / np.maximum(v.sum(axis=1, keepdims=True), 1) for v in (votes, others))
    can_compare = others.sum(axis=1, keepdims=True) >= _FEWEST_PLAIN
    stands_out = np.where(can_compare, own - rest >= _CONTRAST, mostly_bare[:, None])
    clear = (votes >= _FEWEST_PLAIN) & (own >= _ONE_SIDED) & stands_out
    return np.where(clear.any(axis=1), clear.argmax(axis=1), NEUTRAL)


def _clear_signs(columns: Array, outcome: Array) -> Array:
    """(columns,) 1 or -1 where one goes plainly with the outcome beside the others, and else 0."""
    design = np.column_stack([columns, np.ones(len(outcome))])
    if (freedom := len(outcome) - design.shape[1]) < 1:
        return np.zeros(columns.shape[1], int)
    inverse = np.linalg.pinv(design.T @ design, hermitian=True)
    slopes = inverse @ design.T @ outcome
    noise = np.square(outcome - design @ slopes).sum() / freedom + 1e-12
    t = (slopes / np.sqrt(noise * inverse.diagonal() + 1e-300))[:-1]
    is_clear = (abs(t) > _LEAST_T) & (abs(t) / np.sqrt(t**2 + freedom) > _LEAST_CORRELATION)
    return np.asarray(np.sign(t) * (is_clear & (columns.std(axis=0) > 0)), int)
