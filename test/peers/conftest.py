import confirmations
import peers
import pytest


@pytest.fixture
def run(request, record_property):
    """`peers.simulate`, noting in the test report which instructions the kernel holds."""

    def simulate(ptx, name, args, **options):
        peers.simulate(ptx, name, args, **options)
        for family in confirmations.families_in(confirmations.entry_of(ptx, name)):
            record_property(request.module.EVIDENCE, family)

    return simulate
