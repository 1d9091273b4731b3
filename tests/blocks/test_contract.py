"""What every public block promises. blocks.py says how to build each, and test_laws.py has their own laws."""

import inspect
from dataclasses import replace

import pytest
import torch
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from safetensors.torch import load, save

from tests.blocks.cases import CASES, Sizes
from vqfont import layers, losses, pipelines, quant, structure

every_block = pytest.mark.parametrize("name", CASES)
BOTH_VARIANTS = (Sizes(), Sizes(option=False))


def at_any_size(examples, least=1):
    """Run on both variants of a block at fixed sizes, then at drawn ones."""
    sizes = st.builds(
        Sizes,
        b=st.integers(1, 3),
        heads=st.integers(1, 3),
        head_dim=st.integers(2 + least, 6),
        c=st.integers(1 + least, 7),
        h=st.integers(2, 4),
        w=st.integers(least, 5),
        n=st.integers(least, 9),
        m=st.integers(least, 9),
        option=st.booleans(),
        seed=st.integers(0, 99),
    )
    phases = [Phase.explicit, Phase.generate]
    quick = settings(max_examples=examples, deadline=None, derandomize=True, database=None, phases=phases)
    return lambda test: quick(example(s=BOTH_VARIANTS[0])(example(s=BOTH_VARIANTS[1])(given(s=sizes)(test))))


def build(name, s, dtype=torch.float32):
    torch.manual_seed(s.seed)
    case = CASES[name](s).to(dtype).eval()
    return case, [x.to(dtype, copy=True).requires_grad_() if x.is_floating_point() else x for x in case.inputs]


def backpropagate(outputs):
    torch.stack([(out * torch.randn_like(out)).sum().float() for out in outputs if out.requires_grad]).sum().backward()


def test_every_public_block_is_covered():
    public = {name: getattr(p, name) for p in (layers, losses, pipelines, quant, structure) for name in p.__all__}
    modules = {name for name, x in public.items() if inspect.isclass(x) and issubclass(x, torch.nn.Module)}
    functions = {name for p in (layers, losses) for name in p.__all__ if inspect.isfunction(public[name])}
    assert not (modules | functions) - CASES.keys()


@every_block
@at_any_size(5)
def test_shapes_and_independence_of_batch_items(name, s):
    case, inputs = build(name, s, torch.float64)
    given_inputs = [x.detach().clone() for x in inputs]
    with torch.no_grad():
        outputs = case(*inputs)
        alone = zip(*(case(*(x[item : item + 1] for x in inputs)) for item in range(s.b)))
    assert [out.shape for out in outputs] == case.shapes
    assert all(out.dtype in (torch.float64, torch.int64) for out in outputs)
    for out, parts in zip(outputs, alone):
        torch.testing.assert_close(out, torch.cat(parts) if out.ndim else torch.stack(parts).mean())
    assert all(map(torch.equal, inputs, given_inputs))


@every_block
@at_any_size(2, least=3)
def test_finite_gradients_reach_every_parameter(name, s):
    case, inputs = build(name, s)
    outputs = case.train()(*inputs)
    if not any(out.requires_grad for out in outputs):
        assert case.smooth == 0 and not list(case.parameters())
        return
    backpropagate(outputs)
    trainable = {key: parameter for key, parameter in case.named_parameters() if parameter.requires_grad}
    assert not [key for key, x in {**trainable, "input": inputs[0]}.items() if x.grad is None or not x.grad.any()]
    assert all(x.grad.isfinite().all() for x in (*trainable.values(), *inputs) if x.grad is not None)


@every_block
@pytest.mark.parametrize("level", [0.0, 1.0], ids=["blank", "black"])
def test_flat_inputs_stay_finite(name, level):
    case, inputs = build(name, Sizes())
    inputs = [torch.full_like(x, level).requires_grad_() if x.requires_grad else x for x in inputs]
    outputs = case.train()(*inputs)
    backpropagate(outputs)
    gradients = [x.grad for x in (*case.parameters(), *inputs) if x.grad is not None]
    assert gradients and all(x.isfinite().all() for x in (*outputs, *gradients))


@every_block
@pytest.mark.parametrize("s", BOTH_VARIANTS, ids=["on", "off"])
def test_gradcheck(name, s):
    case, inputs = build(name, replace(s, b=1), torch.float64)
    if case.smooth == 0:
        pytest.skip("its gradients are straight-through or absent")
    for module in case.modules():
        if isinstance(module, layers.Registration):
            module.rounds = 1  # each later round starts from a detached flow
    floats = [x for x in inputs if x.requires_grad]

    # Along one random direction, so that a failure does not set gradcheck building a whole Jacobian.
    directions = iter([torch.randn_like(x) for x in floats])
    moves = [next(directions) if x.requires_grad else None for x in inputs]
    weights = [torch.randn(shape, dtype=torch.float64) for shape in case.shapes[: case.smooth]]

    def along(steps):
        step = iter(steps)
        outputs = case(*(x if move is None else x.detach() + next(step) * move for x, move in zip(inputs, moves)))
        return sum((out * weight).sum() for out, weight in zip(outputs, weights))

    assert torch.autograd.gradcheck(along, torch.zeros(len(floats), dtype=torch.float64, requires_grad=True), eps=1e-8)


@every_block
@at_any_size(1, least=3)
def test_bfloat16_autocast(name, s):
    case, inputs = build(name, s)
    wanted = case(*inputs)
    for training in (False, True):
        with torch.autocast("cpu", torch.bfloat16), torch.set_grad_enabled(training):
            outputs = case(*inputs)
        assert all(out.isfinite().all() for out in outputs)
        for out, exact in zip(outputs, wanted):
            assert out.shape == exact.shape
            assert case.jumps or (out - exact).norm() <= 0.1 * exact.norm() + 0.01
    if any(out.requires_grad for out in outputs):
        backpropagate(outputs)
        assert all(x.grad.isfinite().all() for x in (*case.parameters(), *inputs) if x.grad is not None)


@every_block
@at_any_size(1)
def test_state_dict_round_trip(name, s):
    case, inputs = build(name, s)
    case.train()(*inputs)  # moves whatever state a block keeps
    other, _ = build(name, replace(s, seed=s.seed + 1))
    other.load_state_dict(load(save({key: tensor.contiguous() for key, tensor in case.state_dict().items()})))
    torch.testing.assert_close(other(*inputs), case.eval()(*inputs), rtol=0, atol=0)


@every_block
def test_compiles_without_graph_breaks(name):
    case, inputs = build(name, Sizes())
    torch.compiler.reset()
    with torch.no_grad():
        torch.testing.assert_close(
            torch.compile(case, fullgraph=True, backend="eager")(*inputs), case(*inputs), atol=1e-3, rtol=1e-3
        )


@every_block
def test_wrong_shapes_raise_value_error(name):
    case, inputs = build(name, Sizes())
    if case.any_shape:
        pytest.skip("it takes any shape")
    wrong = {(i, "one more axis"): x[:, None] for i, x in enumerate(inputs)}
    wrong |= {(i, "a batch of one"): x[:1] for i, x in enumerate(inputs) if len(inputs) > 1}
    for i, axis in case.fixed:
        wrong[i, f"axis {axis} longer"] = torch.cat([inputs[i], inputs[i].narrow(axis, 0, 1)], axis)
    unclear = {}
    for (i, fault), tensor in wrong.items():
        try:
            case(*inputs[:i], tensor, *inputs[i + 1 :])
            unclear[i, fault] = "accepted"
        except (RuntimeError, IndexError) as error:
            unclear[i, fault] = type(error).__name__
        except ValueError as error:
            assert "got" in str(error) or "shape" in str(error)
    assert not unclear
