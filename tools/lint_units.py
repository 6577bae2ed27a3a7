"""lint_units.py BUILD: writes BUILD/units/compile_commands.json, and lists its files.

Most of clang-tidy's time goes to reading the same headers again. So a file that is compiled in
several ways is checked in one, and the examples and the benchmarks are joined.
"""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def is_program(path: Path) -> bool:
    folders = (ROOT / "examples", ROOT / "benchmarks")
    return path.suffix == ".cpp" and any(folder in path.parents for folder in folders)


def join(programs: list[dict[str, str]], path: Path) -> dict[str, str]:
    """Each goes into a namespace of its own, after all that any of them includes."""
    texts = [Path(entry["file"]).read_text() for entry in programs]
    lines = sorted({line for text in texts for line in re.findall(r"^#include .*", text, re.M)})
    for number, entry in enumerate(programs):
        lines += [f"namespace program{number} {{", f'#include "{entry["file"]}"', "}"]
    path.write_text("\n".join(lines) + "\n")
    model = programs[0]
    command = model["command"].replace(model["file"], str(path))
    folders = sorted({Path(entry["file"]).parent for entry in programs})
    extra = "".join(f" -I{folder}" for folder in folders)
    extra += ' -DMPICH_SKIP_MPICXX -DMODEL_PATH=\\"\\"'
    return {"directory": model["directory"], "command": command + extra, "file": str(path)}


def main() -> None:
    build = Path(sys.argv[1])
    entries = json.loads((build / "compile_commands.json").read_text())
    # Of one file's commands, the longest turns the most on.
    entries.sort(key=lambda entry: len(entry["command"]))
    by_file = {
        entry["file"]: entry for entry in entries if Path(entry["file"]).name != "embedded.cpp"
    }
    (build / "units").mkdir(exist_ok=True)
    programs = [by_file.pop(file) for file in sorted(by_file) if is_program(Path(file))]
    units = []
    # LibTorch has names of its own in the global namespace.
    for name, torch in (("torch", True), ("plain", False)):
        group = [entry for entry in programs if ("csrc/api" in entry["command"]) == torch]
        units.append(join(group, build / f"units/{name}_programs.cpp"))
    units += reversed(by_file.values())
    for unit in units:
        unit["command"] = unit["command"].replace(" -fno-gnu-unique", "")
        print(unit["file"])
    (build / "units/compile_commands.json").write_text(json.dumps(units))


if __name__ == "__main__":
    main()
