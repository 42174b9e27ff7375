"""Which estimator an analysis fits."""

from importlib.util import find_spec

from sklearn.base import clone, is_classifier, is_regressor

from supertopics.core.errors import InputError, install_command, warn
from supertopics.core.labels import Task
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel
from supertopics.models.catalogue import ESTIMATORS, estimator_class, short_name

UNSUPERVISED = ("etm", "ecrtm", "prodlda")


def has_torch() -> bool:
    try:
        return find_spec("torch") is not None
    except (ImportError, ValueError):
        return False


def automatic_model(settings: Settings, task: Task | None) -> str:
    return "slda" if task == "number" or _wants_slda(settings) or not has_torch() else "lantm"


def choose_estimator(settings: Settings, task: Task | None) -> tuple[TopicModel, list[str]]:
    """An unfitted estimator with the options applied, and notes on the choice."""
    notes: list[str] = []
    if isinstance(settings.model, TopicModel):
        estimator: TopicModel = clone(settings.model)
        if type(estimator).__name__ not in ESTIMATORS:
            warn(f"{type(estimator).__name__} is a class of your own, so it can't be saved.")
    else:
        name = automatic_model(settings, task) if settings.model == "auto" else settings.model
        if settings.model == "auto" and task != "number" and not has_torch():
            notes.append(
                "PyTorch is not installed, so the model is sLDA and not LANTM. For LANTM, run "
                f"{install_command('neural')}."
            )
        kind = next(kind for kind, (_, short) in ESTIMATORS.items() if short == name)
        estimator = estimator_class(
            "SLDARegressor" if (name, task) == ("slda", "number") else kind
        )()
        if name == "slda":
            # People read these topics, and under Eq. 3 the same common words lead most of them.
            estimator.set_params(exclusivity=1.0)
    _check_task(estimator, task)
    _apply_options(estimator, settings)
    return estimator, notes


def _wants_slda(settings: Settings) -> bool:
    given = settings.shards is not None or settings.scheduler is not None
    return given or settings.combine != "simple"


def _check_task(estimator: TopicModel, task: Task | None) -> None:
    name = type(estimator).__name__
    if task is None and (is_classifier(estimator) or is_regressor(estimator)):
        raise InputError(
            "Say which column holds the label or number, with --target. For topics without one, "
            "use an unsupervised model: --model etm, ecrtm or prodlda"
            + ("." if has_torch() else ", which need the extra 'neural'.")
        )
    if task == "number" and is_classifier(estimator):
        raise InputError(
            f"{name} needs labels, but the target is taken as a number. Use --model slda, or "
            "--task class if the numbers stand for classes."
        )
    if task != "number" and is_regressor(estimator):
        raise InputError(
            f"{name} needs numbers, but the target is taken as labels. Use --task number."
        )


def _apply_options(estimator: TopicModel, settings: Settings) -> None:
    name, own = short_name(estimator), estimator.get_params(deep=False)
    if _wants_slda(settings) and name != "slda":
        raise InputError(f"--shards, --combine and --scheduler are for --model slda, not {name}.")
    if settings.word_vectors is not None and name == "slda":
        raise InputError("--word-vectors is for the neural models; sLDA uses none.")
    options = {
        "n_topics": None if settings.topics == "auto" else settings.topics,
        "n_shards": settings.shards,
        "combine": None if settings.combine == "simple" else settings.combine,
        "n_jobs": settings.jobs,
        "scheduler": settings.scheduler,
        "word_vectors": settings.word_vectors,
        "checkpoint_dir": settings.checkpoint_dir,
        "random_state": settings.seed if own["random_state"] is None else None,
    }
    estimator.set_params(**{k: v for k, v in options.items() if v is not None and k in own})
