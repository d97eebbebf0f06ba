"""OpenMM's CUDA platform against its Reference platform, on the boxes of water and the protein that it ships."""

from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit

from cases import case, case_for_each, run_cases

DATA = Path(app.__file__).parent / "data"


def water(method: object = app.CutoffPeriodic) -> tuple[openmm.System, list[openmm.Vec3]]:
    box = app.PDBFile(str(DATA / "tip3p.pdb"))
    system = app.ForceField("tip3p.xml").createSystem(box.topology, method, 0.9 * unit.nanometer)
    return system, box.positions


def protein() -> tuple[openmm.System, list[openmm.Vec3]]:
    """In implicit solvent, it has bonds, angles, torsions and generalised Born forces."""
    solvated = app.PDBFile(str(DATA / "test.pdb"))
    model = app.Modeller(solvated.topology, solvated.positions)
    model.delete([residue for residue in model.topology.residues() if len(residue) <= 3])
    system = app.ForceField("amber99sb.xml", "amber99_obc.xml").createSystem(model.topology, constraints=app.HBonds)
    return system, model.positions


def context(model: tuple[openmm.System, list[openmm.Vec3]], platform: str, **properties: str) -> openmm.Context:
    made = openmm.Context(model[0], openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform(platform), properties)
    made.setPositions(model[1])
    made.applyConstraints(1e-6)
    return made


def observe(simulation: openmm.Context) -> tuple[float, np.ndarray, np.ndarray]:
    state = simulation.getState(energy=True, forces=True, positions=True)
    quantities = state.getPotentialEnergy(), state.getForces(asNumpy=True), state.getPositions(asNumpy=True)
    energy, forces, positions = (quantity.value_in_unit_system(unit.md_unit_system) for quantity in quantities)
    return energy, forces, positions


@case_for_each("water single", "water mixed", "water double", "protein single")
def forces_and_trajectory(name: str) -> None:
    subject, precision = name.split()
    model = water() if subject == "water" else protein()
    both = context(model, "CUDA", Precision=precision), context(model, "Reference")
    (energy, forces, start), (true_energy, true_forces, _) = map(observe, both)
    force_error = np.median(np.linalg.norm(forces - true_forces, axis=1) / np.linalg.norm(true_forces, axis=1))
    for simulation in both:
        simulation.getIntegrator().step(20)
    positions, true_positions = (observe(simulation)[2] for simulation in both)
    drift = np.abs(positions - true_positions).max()
    print(f"       median force error {force_error:.1e}; positions within {drift:.1e} nm after 20 steps")
    assert abs(energy / true_energy - 1) < 1e-5 and force_error < 1e-4
    assert drift < 1e-4 and np.abs(positions - start).max() > 1e-3


@case
def minimisation_lowers_the_energy() -> None:
    simulation = context(protein(), "CUDA")
    before = observe(simulation)[0]
    openmm.LocalEnergyMinimizer.minimize(simulation, maxIterations=10)
    assert observe(simulation)[0] < before - 10


if __name__ == "__main__":
    run_cases()
