"""A small problem with a condition and plug-in methods. Like the toys, it notes each trial in calls.log."""

from typing import Annotated

from harness import Condition, Context, Metric, Params, Plugin, Slot, task
from toys import note


def identity(x):
    return x


class Shift(Params):
    by: float = 0.0
    steps: int = 1


def shift(x, params: Shift):
    return x + params.by


METHODS = Slot(
    group="bench.methods",
    arguments=["x"],
    default="shift",
    choices={"identity": identity, "shift": shift},
    context=True,
)


class Bench(Params):
    method: Annotated[Plugin, METHODS]
    sigma: Annotated[float, Condition] = 0.0
    split: str = "validation"  # a condition that its author forgot to declare


@task(metrics={"loss": Metric("min")})
def bench(params: Bench, ctx: Context):
    """The right answer is 2σ, and no method gets below a loss of 100σ."""
    note(f"trial {params.method.name} {params.sigma:g} {ctx.seed}")
    answer = params.method(params.sigma, ctx=ctx.within("method"))
    loss = (answer - 2 * params.sigma) ** 2 + 100 * params.sigma + ctx.seed / 100
    loss += 1000 * (params.split == "test")
    for step in range(8):
        ctx.report(step, loss=loss)
    ctx.artifact("answer.txt").write_text(str(answer))
    return {"loss": loss}
