"""Shows each way in which includes.py fails a tree."""

import tempfile
import unittest
from pathlib import Path

import includes

TABLE = """\
| Folder | Its job | May use |
|---|---|---|
| `base/` | Ranges. Not for `device/`. | Abseil |
| `engine/` | Runs PTX. | `base/` |
| `device/` | The interface. | `base/` |
| `device/cpu/` | A back end. | `engine/` and zstd |

| Another | table |
"""

TREE = {
    "docs/internals/architecture.md": TABLE,
    "base/range.h": "#include <cstdint>",
    "engine/engine.h": '#include "engine/run/warp.h"',
    "engine/settings.h": "",
    "engine/run/warp.h": '#include "engine/code/op.h"',
    "engine/code/op.h": '#include "engine/settings.h"',
    "device/device.h": '#include "base/range.h"',
    "device/cpu/api/copy.cpp": '#include "engine/engine.h"\n#include "base/range.h"',
    "tests/rig.h": '#include "device/device.h"',
    "build/CMakeCache.txt": "",
    "build/unity.cpp": '#include "base/range.h"',
}


def complaints_with(changes: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory() as root:
        for name, text in (TREE | changes).items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text, encoding="utf-8")
        return list(includes.complaints(Path(root)))


def with_table(old: str, new: str) -> list[str]:
    return complaints_with({includes.PAGE: TABLE.replace(old, new)})


class IncludesTest(unittest.TestCase):
    def test_allows_what_is_listed_and_what_that_may_use(self) -> None:
        self.assertEqual(complaints_with({}), [])

    def test_fails_an_unlisted_folder_however_it_is_spelt(self) -> None:
        for line in ('#include "device/device.h"', " # include <device/device.h>",
                     '#include "../device/device.h"'):
            self.assertEqual(complaints_with({"base/range.h": line}),
                             ["base/range.h includes device/device.h, which base/ may not use"])

    def test_takes_the_longest_folder(self) -> None:
        self.assertEqual(
            complaints_with({"device/cpu/cpu.h": '#include "device/device.h"'}),
            ["device/cpu/cpu.h includes device/device.h, which device/cpu/ may not use"])

    def test_fails_an_include_of_a_test(self) -> None:
        self.assertEqual(complaints_with({"base/range.h": '#include "tests/rig.h"'}),
                         ["base/range.h includes tests/rig.h, which base/ may not use"])

    def test_fails_a_folder_without_a_row(self) -> None:
        self.assertEqual(complaints_with({"extra/thing.cpp": ""}), ["extra/ has no row"])

    def test_fails_a_table_that_names_what_is_not_there(self) -> None:
        self.assertEqual(with_table("Abseil |", "`typo/` |\n| `gone/` | Nothing. | |"),
                         ["base/ lists typo/, which has no row", "gone/ has a row but no sources"])

    def test_fails_a_cycle_of_rows(self) -> None:
        [complaint] = with_table("Abseil", "`engine/`")
        self.assertEqual(complaint, "the rows form a cycle: base/ -> engine/ -> base/")

    def test_fails_a_cycle_of_the_engines_folders_though_no_files_form_one(self) -> None:
        [complaint] = complaints_with({"engine/code/tag.cpp": '#include "engine/run/warp.h"'})
        self.assertRegex(complaint, "engine/ form a cycle: .*engine/code -> engine/run")

    def test_fails_a_cycle_through_a_file_of_the_engine(self) -> None:
        [complaint] = complaints_with({"engine/run/block.cpp": '#include "engine/engine.h"'})
        self.assertRegex(complaint, "engine/ form a cycle: .*engine/run -> engine/engine.h")

    def test_refuses_a_table_that_it_cannot_read(self) -> None:
        for old, new in (("May use", "Uses"), ("| `base/` | R", "| `base/`, `elf/` | R")):
            with self.assertRaises(ValueError):
                with_table(old, new)


if __name__ == "__main__":
    unittest.main()
