"""The one way from an analysis to exercises."""

from collections.abc import Sequence
from pathlib import Path

from spikevox_neuro import defaults
from spikevox_neuro.apps.speech.cost import spent_by
from spikevox_neuro.apps.speech.result import Analysis
from spikevox_neuro.apps.therapy import planning
from spikevox_neuro.apps.therapy.exercises import ExerciseMaker
from spikevox_neuro.apps.therapy.options import Wishes
from spikevox_neuro.apps.therapy.result import Therapy
from spikevox_neuro.apps.therapy.sentences import SentenceWriter
from spikevox_neuro.apps.therapy.targets import Target
from spikevox_neuro.errors import InputError
from spikevox_neuro.models.loading import load_model
from spikevox_neuro.models.model import Model
from spikevox_neuro.pipeline.convert import converted
from spikevox_neuro.simulators.pool import BackendPool


class Therapist:
    """Loads its model once, and may be shared between threads."""

    def __init__(self, model: str | Path | Model = defaults.MODEL) -> None:
        self.pool = BackendPool(converted(model if isinstance(model, Model) else load_model(model)))
        self._writer = SentenceWriter(self.pool.model)

    def exercises(
        self,
        analysis: Analysis | None = None,
        wishes: Wishes | None = None,
        history: Sequence[planning.Past] = (),
    ) -> Therapy:
        wishes = wishes or Wishes()
        targets = planning.targets(analysis, wishes.category)
        if wishes.sound:
            targets = [Target.named(wishes.sound)]
        if wishes.category and targets[0].category != wishes.category:
            raise InputError(f"Name a sound of the category {wishes.category}, or no category.")
        plan = [(t, wishes.level or planning.level_for(t, analysis, history)) for t in targets]
        inherited = analysis and self.pool.default == "sim" and analysis.backend
        backend = wishes.backend or inherited or self.pool.default
        with self.pool.using(backend) as running:
            maker = ExerciseMaker(self._writer, running, history, wishes.seed, wishes.repeat)
            exercises = maker.make(plan, wishes.count)
            activity = running.take_activity()
        if not exercises:
            raise InputError(f"No new exercise has the sound {targets[0].name}. Allow repeats.")
        model = self.pool.model_on(backend)
        cost = [spent_by(model, activity)]
        return Therapy(
            backend=backend, model=model.name, seed=wishes.seed, exercises=exercises, cost=cost
        )

    def close(self) -> None:
        self.pool.close()
