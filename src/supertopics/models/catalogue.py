"""The estimators by name, each imported only when it is asked for."""

from importlib import import_module

from supertopics.models.base import TopicModel

# Class name: (the package that holds it, its name on the command line).
ESTIMATORS = {
    "LANTM": ("neural", "lantm"),
    "SLDAClassifier": ("gibbs", "slda"),
    "SLDARegressor": ("gibbs", "slda"),
    "SCHOLAR": ("neural", "scholar"),
    "ETM": ("neural", "etm"),
    "ECRTM": ("neural", "ecrtm"),
    "ProdLDA": ("neural", "prodlda"),
}


def estimator_class(name: str) -> type[TopicModel]:
    kind: type[TopicModel] = getattr(
        import_module(f"supertopics.models.{ESTIMATORS[name][0]}"), name
    )
    return kind


def short_name(estimator: TopicModel) -> str:
    """Such as "lantm"; a user's subclass goes by its parent's name."""
    names = [kind.__name__ for kind in type(estimator).__mro__]
    return next((ESTIMATORS[name][1] for name in names if name in ESTIMATORS), names[0])
