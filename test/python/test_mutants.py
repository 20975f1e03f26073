"""A seeded sample of what `make fuzz` gives qview-opt."""

from fuzz.mutate_ir import ROOT, Mutator


def test_each_mutant_compiles_or_gets_an_error():
    mutator, outcomes = Mutator(seed=0), set()
    for _ in range(120):
        text, flags, outcome = mutator.try_next(ROOT / "build/bin/qview-opt")
        assert outcome in ("compiled", "refused"), f"{flags}\n{text}"
        outcomes.add(outcome)
    assert outcomes == {"compiled", "refused"}
