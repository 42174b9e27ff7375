"""The two ways that labels enter training: LANTM's prior, and SCHOLAR's classifier."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from supertopics.core.arrays import Array
from supertopics.core.labels import Link
from supertopics.models.label_hierarchy import Siblings, membership
from supertopics.models.neural.decoders import Decoder
from supertopics.models.neural.fitted import SMALLEST_INDICATOR
from supertopics.models.neural.transport import SHARPNESS, SOLVERS, TOLERANCE, Transport, sinkhorn

# A label of this many documents takes as much from its siblings as from itself.
_FAMILY_DOCUMENTS = 5
# However large a label, its documents may use its siblings' topics this much.
_LEAST_BORROWED = 0.05


class SiblingShrinkage(nn.Module):
    """Mixes each label's row of a table with the mean row of its siblings.

    Parameters
    ----------
    sizes : (labels,) each one's number of documents
    """

    means: Tensor
    borrowed: Tensor

    def __init__(self, siblings: Siblings, sizes: Array) -> None:
        super().__init__()
        members = membership(siblings, len(sizes)).toarray()
        means = members / members.sum(axis=1, keepdims=True)
        # Of a label's groups, the smaller are nearer to it, and count for more.
        nearness = means / np.maximum(means.sum(axis=0), 1e-12)
        share = np.maximum(_FAMILY_DOCUMENTS / (_FAMILY_DOCUMENTS + sizes), _LEAST_BORROWED)
        self.register_buffer("means", torch.tensor(means, dtype=torch.float32))
        self.register_buffer("borrowed", torch.tensor((nearness * share).T, dtype=torch.float32))

    def forward(self, by_label: Tensor) -> Tensor:
        """(labels, anything)."""
        kept = 1 - self.borrowed.sum(dim=1, keepdim=True)
        return kept * by_label + self.borrowed @ (self.means @ by_label)


class Indicators(nn.Module):
    """A source of λ (section 4.3). `forward` gives (labels, topics) and Eq. 12's cost."""

    def forward(self, decoder: Decoder) -> tuple[Tensor, Tensor | float]:
        raise NotImplementedError


class GivenIndicators(Indicators):
    """λ as the user gave it."""

    label_topic: Tensor

    def __init__(self, label_topic: Tensor) -> None:
        super().__init__()
        self.register_buffer("label_topic", label_topic)

    def forward(self, decoder: Decoder) -> tuple[Tensor, float]:
        return self.label_topic, 0.0


class FreeIndicators(Indicators):
    """λ as a softmax over the labels, learnt without constraints."""

    # Adam moves a parameter by about its rate a step, which would be too slow for a bare logit.
    _SCALE = 10.0

    def __init__(self, logits: Tensor) -> None:
        super().__init__()
        self.logits = nn.Parameter(logits / self._SCALE)

    def forward(self, decoder: Decoder) -> tuple[Tensor, float]:
        return torch.softmax(self.logits * self._SCALE, dim=0), 0.0


class TransportIndicators(Indicators):
    """λ = K P*, the plan that carries the labels' masses to the topics (section 4.3.2)."""

    def __init__(self, label_vectors: Tensor, masses: Tensor, solver: str) -> None:
        super().__init__()
        self.label_vectors = nn.Parameter(label_vectors)
        self.transport = Transport(masses, SOLVERS[solver])

    def forward(self, decoder: Decoder) -> tuple[Tensor, Tensor]:
        """λ, and Eq. 12."""
        cost = decoder.label_cost(self.label_vectors)
        label_topic = self.transport(cost)
        return label_topic, (label_topic * cost).sum() / cost.shape[1]

    @torch.no_grad()
    def cold_sinkhorn_steps(self, decoder: Decoder) -> int:
        """How long Algorithm 1 takes from scratch, which is what the paper's Figure 5 shows."""
        log_kernel = decoder.label_cost(self.label_vectors) * -SHARPNESS
        masses = self.transport.masses
        return sinkhorn(log_kernel, masses, torch.zeros_like(masses), TOLERANCE)[2]


class HeldTransportIndicators(TransportIndicators):
    """λ is solved for once, from where the labels and the topics start, and then held."""

    label_topic: Tensor

    def __init__(
        self, label_vectors: Tensor, masses: Tensor, solver: str, decoder: Decoder
    ) -> None:
        super().__init__(label_vectors, masses, solver)
        with torch.no_grad():
            self.register_buffer("label_topic", super().forward(decoder)[0], persistent=False)

    def forward(self, decoder: Decoder) -> tuple[Tensor, Tensor]:
        """λ, and Eq. 12, by which the labels follow their topics."""
        cost = decoder.label_cost(self.label_vectors)
        return self.label_topic, (self.label_topic * cost).sum() / cost.shape[1]


class LabelPrior(nn.Module):
    """LANTM's label-conditioned prior, with the losses of Eq. 11 and 12.

    Parameters
    ----------
    pseudo_documents : (labels, words), Eq. 10, each times its label's weight in Eq. 11's mean
    background : (words,) log frequencies that topics need not explain; zeros in the paper
    shrinkage : lets a label use its siblings' topics
    n_turns : a step rebuilds one in so many of the pseudo-documents
    """

    pseudo_documents: Tensor
    background: Tensor
    turn: Tensor

    def __init__(
        self,
        indicators: Indicators,
        pseudo_documents: Tensor,
        background: Tensor,
        shrinkage: SiblingShrinkage | None = None,
        n_turns: int = 1,
    ) -> None:
        super().__init__()
        self.indicators, self.shrinkage, self.n_turns = indicators, shrinkage, n_turns
        self.register_buffer("turn", torch.tensor(0))
        self.register_buffer("pseudo_documents", pseudo_documents, persistent=False)
        self.register_buffer("background", background)

    def forward(self, decoder: Decoder, beta: Tensor) -> tuple[Tensor, Tensor | float, Tensor]:
        """λ, the transport cost and the pseudo-documents' loss."""
        label_topic, transport_cost = self.indicators(decoder)
        labels = slice(int(self.turn) % self.n_turns, None, self.n_turns)
        self.turn += 1
        own = label_topic[labels]
        mixtures = own / (own.sum(dim=1, keepdim=True) + SMALLEST_INDICATOR)
        log_words = decoder.log_words(mixtures @ beta)
        if self.background.any():
            log_words = torch.log_softmax(log_words + self.background, dim=1)
        loss = -(self.pseudo_documents[labels] * log_words).sum() * self.n_turns
        return self.shared(label_topic), transport_cost, loss

    def shared(self, label_topic: Tensor) -> Tensor:
        """λ once each label has borrowed from its siblings. Each topic's weights sum to 1 again."""
        if self.shrinkage is None:
            return label_topic
        mixed: Tensor = self.shrinkage(label_topic)
        return mixed / mixed.sum(dim=0)


def prior_logits(labels: Tensor, label_topic: Tensor) -> Tensor:
    """ln λ_y for rows of 0 and 1, as `fitted.label_prior_logits` has it."""
    none = (1 - labels.amax(dim=1, keepdim=True)) / len(label_topic)
    return (labels @ label_topic + none + SMALLEST_INDICATOR).log()


class LabelClassifier(nn.Module):
    """SCHOLAR's classifier on θ, with one softplus layer (Card et al. 2018)."""

    def __init__(self, n_topics: int, n_labels: int, link: Link) -> None:
        super().__init__()
        self.link = link
        self.hidden = nn.Linear(n_topics, n_topics)
        self.output = nn.Linear(n_topics, n_labels)
        # Shares are about 1/K, so at unit scale the classifier would barely learn in a whole fit.
        self.input_scale = max(float(n_topics) ** 0.5, 7.0)

    def forward(self, theta: Tensor, labels: Tensor, labelled: Tensor) -> Tensor:
        """Cross-entropy per document, to which unlabelled ones add nothing."""
        logits = self.output(softplus(self.hidden(theta * self.input_scale)))
        if self.link.exclusive:
            losses = -labels * torch.log_softmax(logits, dim=1)
        else:
            losses = binary_cross_entropy_with_logits(logits, labels, reduction="none")
        return (losses.sum(dim=1) * labelled).mean()
