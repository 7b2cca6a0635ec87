// One small exercise for each track. Its first test passes for `n + 2` too, and its second is switched off.
import type { Files } from "@astra/testkit";

export interface Track {
  listed: Record<string, string[]>;
  files: Files;
}

const python: Track = {
  listed: { solution: ["twice.py"], test: ["twice_test.py"], example: [".meta/example.py"] },
  files: {
    "twice.py": "def twice(n):\n    pass\n",
    ".meta/example.py": "def twice(n):\n    return n * 2\n",
    "twice_test.py": `import unittest
from twice import twice
class TwiceTest(unittest.TestCase):
    def test_two(self):
        self.assertEqual(twice(2), 4)
    @unittest.skip("later")
    def test_five(self):
        self.assertEqual(twice(5), 10)
`,
  },
};

const javascript: Track = {
  listed: { solution: ["twice.js"], test: ["twice.spec.js"], example: [".meta/proof.ci.js"] },
  files: {
    "twice.js": "exports.twice = () => {};\n",
    ".meta/proof.ci.js": "exports.twice = (n) => n * 2;\n",
    "package.json": JSON.stringify({ devDependencies: { jest: "^29.7.0", eslint: "^8.0.0" } }),
    "twice.spec.js": `const { twice } = require("./twice");
test("two", () => expect(twice(2)).toBe(4));
xtest("five", () => expect(twice(5)).toBe(10));
xit("zero", () => expect(twice(0)).toBe(0));
test.skip("too slow", () => process.exit(1));
`,
  },
};

const goTest = (name: string, n: number) =>
  `package twice\nimport "testing"\nfunc Test${name}(t *testing.T) { if Twice(${n}) != ${n * 2} { t.Fail() } }\n`;

const go: Track = {
  listed: { solution: ["twice.go"], test: ["twice_test.go"], example: [".meta/example.go"] },
  files: {
    "go.mod": "module twice\n\ngo 1.18\n",
    "twice.go": "package twice\n",
    ".meta/example.go": "package twice\nfunc Twice(n int) int { return n * 2 }\n",
    "twice_test.go": goTest("Two", 2),
    "bonus_test.go": `//go:build bonus\n// +build bonus\n\n${goTest("Five", 5)}`,
  },
};

const MANIFEST =
  '[package]\nname = "twice"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n[features]\nmore = []\n';

const rust: Track = {
  listed: { solution: ["src/lib.rs", "Cargo.toml"], test: ["tests/twice.rs"], example: [".meta/example.rs"] },
  files: {
    "Cargo.toml": MANIFEST,
    ".meta/Cargo-example.toml": `# The reference's own.\n${MANIFEST}`,
    "src/lib.rs": "pub fn twice(_: i32) -> i32 { todo!() }\n",
    ".meta/example.rs": "pub fn twice(n: i32) -> i32 { n * 2 }\n",
    "tests/twice.rs": `#[test]
fn two() { assert_eq!(twice::twice(2), 4); }
#[test]
#[ignore]
#[cfg(feature = "more")]
fn five() { assert_eq!(twice::twice(5), 10); }
`,
  },
};

const cpp: Track = {
  listed: { solution: ["twice.cpp", "twice.h"], test: ["twice_test.cpp"], example: [".meta/example.h"] },
  files: {
    "CMakeLists.txt": `get_filename_component(exercise \${CMAKE_CURRENT_SOURCE_DIR} NAME)\n`,
    "twice.cpp": '#include "twice.h"\n',
    "twice.h": "#pragma once\n",
    ".meta/example.h": "inline int twice(int n) { return n * 2; }\n",
    "test/tests-main.cpp": "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n",
    "twice_test.cpp": `#include "twice.h"
#include <catch2/catch.hpp>
TEST_CASE("two") { REQUIRE(twice(2) == 4); }
#if defined(EXERCISM_RUN_ALL_TESTS)
TEST_CASE("five") { REQUIRE(twice(5) == 10); }
#endif
`,
  },
};

const java: Track = {
  listed: {
    solution: ["src/main/java/Twice.java"],
    test: ["src/test/java/TwiceTest.java"],
    example: [".meta/src/reference/java/Twice.java"],
  },
  files: {
    "build.gradle": `dependencies {
    testImplementation platform("org.junit:junit-bom:5.10.0")
    testImplementation "org.junit.jupiter:junit-jupiter"
}
`,
    "src/main/java/Twice.java": "class Twice {}\n",
    "src/main/java/Given.java": "class Given {}\n",
    ".meta/src/reference/java/Twice.java": "class Twice { static int of(int n) { return n * Helper.TWO; } }\n",
    ".meta/src/reference/java/Helper.java": "class Helper { static int TWO = 2; }\n",
    ".meta/src/reference/java/Given.java": "class Given { }\n",
    "src/test/java/TwiceTest.java": `import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import static org.junit.jupiter.api.Assertions.assertEquals;
class TwiceTest {
    @Test void two() { assertEquals(4, Twice.of(2)); }
    @Disabled("Remove (to run)")
    @Test void five() { assertEquals(10, Twice.of(5)); }
    @Disabled
    @Test void zero() { assertEquals(0, Twice.of(0)); }
}
`,
  },
};

export const TRACKS = { cpp, go, java, javascript, python, rust };
