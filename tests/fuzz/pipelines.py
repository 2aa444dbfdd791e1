"""Random pipelines of passes, random schedules, and random machines to plan for."""

import re
from dataclasses import replace

from loopwright.optimizer.machine import Machine
from support.schedules import schedule

CLEANUP = ["canonicalize", "canonicalize{region-simplify=aggressive}", "cse", "sccp", "inline", "symbol-dce"]
ANYWHERE = [*CLEANUP, "loop-invariant-code-motion", "fold-memref-alias-ops", "affine-loop-coalescing"]
AFFINE = [
    "affine-data-copy-generate{{fast-mem-space={space} generate-dma={flag} fast-mem-capacity={size}}}",
    "affine-fold-memref-alias-ops",
    "affine-loop-fusion",
    "affine-loop-fusion{{maximal={flag} compute-tolerance={size}}}",
    "affine-loop-invariant-code-motion",
    "affine-loop-normalize{{promote-single-iter={flag}}}",
    "affine-loop-tile{{tile-sizes={size},{other},2 separate={flag}}}",
    "affine-loop-unroll{{unroll-factor={size} cleanup-unroll={flag}}}",
    "affine-loop-unroll{{unroll-factor=-1}}",
    "affine-loop-unroll-jam{{unroll-jam-factor={size}}}",
    "affine-parallelize{{parallel-reductions={reorders}}}",
    "affine-loop-tile{{tile-sizes={size},{other}}},"
    "affine-data-copy-generate{{generate-dma skip-non-unit-stride-loops}},affine-pipeline-data-transfer",
    "affine-raise-from-memref",
    "affine-scalrep",
    "affine-simplify-min-max",
    "affine-simplify-structures",
    "affine-super-vectorize{{virtual-vector-size={size} vectorize-reductions={reorders}}}",
    "affine-super-vectorize{{virtual-vector-size={size},{other}}}",
]
SCF = [
    "affine-expand-index-ops",
    "affine-expand-index-ops-as-affine",
    "convert-scf-to-cf",
    "loop-invariant-subset-hoisting",
    "raise-scf-to-affine",
    "scf-for-loop-canonicalization",
    "scf-for-loop-peeling{{peel-front={flag}}}",
    "scf-for-loop-peeling{{skip-partial=false}}",
    "scf-for-loop-range-folding",
    "scf-for-loop-specialization",
    "scf-for-to-while",
    "scf-forall-to-for",
    "scf-forall-to-parallel",
    "scf-parallel-for-to-nested-fors",
    "scf-forall-to-parallel,scf-parallel-loop-fusion",
    "scf-parallel-loop-tiling{{parallel-loop-tile-sizes={size},{other}}},canonicalize,scf-parallel-loop-specialization",
    "scf-parallel-loop-tiling{{parallel-loop-tile-sizes={size},{other} no-min-max-bounds={flag}}}",
]
ON_MODULES = ("inline", "symbol-dce", "optimize", "transform-interpreter")
FAVOURITES = {"band": "copy|tile|jam|vectorize", "chain": "fusion|scalrep"}
"""The passes that some kinds of program were made for."""
COUNTED = ("affine.for", "scf.for")
STEPS = {
    "transform.loop.unroll %one {{factor = {size}}} : !op": COUNTED,
    "transform.loop.unroll_and_jam %one {{factor = {size}}} : !op": COUNTED,
    "transform.loop.promote_if_one_iteration %one : !op": (*COUNTED, "scf.forall"),
    "transform.loop.coalesce %one : (!op) -> !op": COUNTED,
    'transform.loop.outline %one {{func_name = "part"}} : (!op) -> (!op, !op)': (*COUNTED, "scf.if", "scf.while"),
    "transform.loop.hoist_loop_invariant_subsets %one : !op": ("scf.for",),
    "%for = transform.cast %one : !op to !for\n"
    "transform.loop.peel %for {{peel_front = {flag}}} : (!for) -> (!op, !op)": ("scf.for",),
    "%for = transform.cast %one : !op to !for\n"
    "transform.loop.pipeline %for {{read_latency = {other}}} : (!for) -> !op": ("scf.for",),
    "transform.loop.fuse_sibling %one into %next : (!op, !op) -> !op": ("scf.for", "scf.forall"),
    "transform.loop.fuse_sibling %next into %one : (!op, !op) -> !op": ("scf.for", "scf.forall"),
    "transform.loop.forall_to_for %one : (!op) -> !op": ("scf.forall",),
    "transform.loop.forall_to_for %one : (!op) -> (!op, !op)": ("scf.forall",),
    "transform.loop.forall_to_parallel %one : (!op) -> !op": ("scf.forall",),
    "transform.loop.parallel_for_to_nested_fors %one : (!op) -> !op": ("scf.parallel",),
    "transform.affine.simplify_min_max_affine_ops %one : !op": ("affine.min",),
    "transform.apply_licm to %one : !op": (*COUNTED, "scf.forall", "scf.parallel", "scf.while"),
    "transform.apply_cse to %one : !op": ("func.func", "scf.for"),
    "transform.apply_dce to %one : !op": ("func.func", "scf.for"),
    "transform.apply_patterns to %one {{ transform.apply_patterns.canonicalization }} : !op": ("func.func", *COUNTED),
}
"""Ops of the transform dialect, and what they may be applied to."""
ATTEMPT = """
transform.sequence %root : !op failures(suppress) {{ ^attempt(%scope: !op):
  %all = transform.structured.match ops{{["{name}"]}} in %scope : (!op) -> !op
  %split:6 = transform.split_handle %all {{overflow_result = 5, fail_on_payload_too_small = false}}
      : (!op) -> (!op, !op, !op, !op, !op, !op)
  transform.foreach {handles} with_zip_shortest : {types} {{ ^each({arguments}):
    {step}
  }}
}}"""


def _options(rng, program):
    """Float reductions are reordered only where that is exact."""
    flag, other = rng.choice(["true", "false"]), rng.randint(1, 3)
    reorders = "false" if program.is_float and not program.is_exact else flag
    return {"size": rng.randint(2, 4), "other": other, "flag": flag, "space": other - 1, "reorders": reorders}


def random_schedule(rng, program, is_lowered):
    """A module with a sequence of steps. Each takes one of the first ops of its kind, if there is one, and may fail."""
    text = program.text.replace("affine.for", "scf.for") if is_lowered else program.text
    possible = [(step, name) for step, names in STEPS.items() for name in names if f"{name} " in text]

    def attempt(step, name):
        first, arguments = rng.choice([0, 0, 0, 1, 1, 2, 3]), ["%one: !op", "%next: !op"][: 1 + ("%next" in step)]
        handles = [f"%split#{first + offset}" for offset in range(len(arguments))]
        lists = {"handles": handles, "types": ["!op"] * len(handles), "arguments": arguments}
        filled = step.format(**_options(rng, program))
        return ATTEMPT.format(name=name, step=filled, **{key: ", ".join(items) for key, items in lists.items()})

    return schedule(*(attempt(*rng.choice(possible)) for _ in range(rng.randint(1, 4))))


def random_pipeline(rng, program):
    """A pipeline, and the schedule that it needs after the program's text, if any."""

    def some(templates, counts):
        for _ in range(rng.choice(counts)):
            filled = rng.choice(templates).format(**_options(rng, program))
            yield rng.choice(ANYWHERE) if rng.random() < 0.25 else filled

    steps = ""
    if program.kind == "graph":
        passes = [*some(["canonicalize{{top-down={flag} region-simplify=aggressive}}", "sccp", "inline"], [1, 2, 4])]
    elif program.kind in FAVOURITES and rng.random() < 0.5:
        passes = [*some([name for name in AFFINE if re.search(FAVOURITES[program.kind], name)], [1, 2])]
    elif rng.random() < 0.18:
        is_lowered = rng.random() < 0.5
        steps = random_schedule(rng, program, is_lowered)
        passes = [*["lower-affine"] * is_lowered, "transform-interpreter", *some(SCF, [0, 0, 1])]
    elif program.kind == "control flow" and rng.random() < 0.7:
        passes = [*some(SCF, [1, 2, 3])]
    else:
        passes = [*some(AFFINE, [1, 1, 2, 2, 3])]
        if rng.random() < 0.2:
            passes += [*["affine-parallelize"] * rng.randint(0, 1), "lower-affine", *some(SCF, [0, 1, 2])]
    if rng.random() < (0.2 if program.is_exact else 0.01):
        options = f"level={rng.randint(1, 3)} threads=2 fast-math={str(program.is_exact).lower()}"
        passes.insert(rng.randint(0, len(passes)), f"optimize{{{options}}}")
    return ",".join(name if name.startswith(ON_MODULES) else f"func.func({name})" for name in passes), steps


def random_machine(rng):
    """This machine, often with tiny caches and narrower vectors, so that small programs need every strategy."""
    host = Machine.host(rng.choice([1, 2, 2, 3]))
    l1, l2 = rng.choice([(host.l1, host.l2), (256, 1024), (512, 4096), (2048, 16384)])
    vector_bytes = min(host.vector_bytes, rng.choice([16, 32, 64]))
    return replace(host, l1=l1, l2=l2, vector_bytes=vector_bytes, registers=rng.choice([16, host.registers]))
