//! A small project in five languages, as it is when the goal is set.

pub const CHECKS: [&str; 5] = ["make test", "npm test", "./verify.sh", "python check.py", "cargo test"];

pub const FILES: &[(&str, &str)] = &[
    (
        "src/lib.rs",
        r#"pub enum Sign { Plus, Minus }
pub fn add<'a>(a: i32, b: i32) -> i32 { assert!(a < 100); a + b }
#[cfg(test)]
mod more_tests;
#[cfg(test)]
mod tests {
        use super::*;
    fn all<I: Iterator<Item = u8>>(items: I) {}
    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
        assert_eq!(sign(-1), Sign::Minus, "negative");
        assert!(parse("1+").is_err());
        same_text!("2", show(2));
        with_each!(DATA, |item| { assert!(item.fits()); });
    }
        parse_test!(one, "1", 1);
    #[test]
    fn table() {
        for (a, sum) in [(1, 2), (2, 4)] {
            assert_eq!(add(a, a), sum);
        }
    }
}
"#,
    ),
    (
        "tests/test_calc.py",
        r#"import pytest

def check_sum(a, b, total):
    assert add(a, b) == total

def test_add():
    assert add(2, 3) == 5
    assert name(1) == 'one', "should be spelled"
    check_sum(4, 4, 8)

def test_sort():
    expected = [1, 2]
    result = order([2, 1])
    assert result == expected

@pytest.mark.parametrize("a, b", [(1, 2), (3, 6)])
def test_double(a, b):
    assert double(a) == b

class TestErrors(unittest.TestCase):
    def test_zero(self):
        with pytest.raises(ZeroDivisionError):
            divide(1, 0)
        self.assertEqual(divide(6, 3), 2)
"#,
    ),
    (
        "web/calc.test.ts",
        r#"describe('calc', () => {
  const three = 3
  let calls = 0
  it('adds', () => {
    expect(add(2, 3)).toBe(5)
    expect(split("a/b", /[/']/)).toEqual(['a', 'b'])
    expect(calls).toBe(three)
    expect(show(3)).toBe(`${3} ${unit('m')}`)
  })
    for (const [text, sum] of [['1+1', 2], ['2+2', 4]]) {
    it(text, () => expect(run(text)).toBe(sum))
  }
  it.each([[1, 2], [3, 6]])('doubles %i', async (a, b) => {
    assert.strictEqual(await double(a), b);
  })
})
"#,
    ),
    (
        "calc_test.go",
        r#"package calc

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Errorf("got %d", got)
	}
		assert.Equal(t, "one", Name(1))
	opened := false
	closed := false
	assert.True(t, opened)
	assert.True(t, closed)
}

func TestDouble(t *testing.T) {
	tests := []struct{ name string; in, want int }{
		{name: "one", in: 1, want: 2},
		{name: "three", in: 3, want: 6},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			if Double(tc.in) != tc.want {
				t.Fatal("wrong")
			}
		})
	}
}
"#,
    ),
    (
        "src/test/java/CalcTest.java",
        r#"class CalcTest {
    @Test
    void adds() throws Exception {
        assertEquals(5, calc.add(2, 3));
        assertThat(calc.name(1)).isEqualTo("one");
        assertThrows(ArithmeticException.class, () -> calc.divide(1, 0));
    }
}
"#,
    ),
    (
        "Makefile",
        "TESTS = tests\n\ntest: lint\n\tpytest $(TESTS)\n\t@go test ./...\n\t./scripts/e2e\n\nlint:\n\truff check .\n",
    ),
    ("scripts/e2e", "#!/bin/sh\nset -e\ncargo test --workspace\necho done\n"),
    (
        "verify.sh",
        "out=$(./calc 2 3)\n[ \"$out\" = 5 ] || exit 1\nif ! ./calc 1 1 | grep -q 2; then\n  exit 1\nfi\n./calc | diff - expected.txt\n",
    ),
    ("tests/expected_failures.txt", "slow\n"),
    ("expected.txt", "usage: calc\n"),
    (
        "check.py",
        "import sys\nassert add(1, 1) == 2\nif add(2, 2) != 4:\n    sys.exit(1)\nif add(3, 3) != 6:\n    raise ValueError()\nprint('ok')\n",
    ),
    ("package.json", r#"{"scripts": {"test": "npm run types && jest", "types": "tsc"}, "dependencies": {"a": "1"}}"#),
    ("jest.config.js", "module.exports = { roots: ['web', 'api'], coverageThreshold: { global: { lines: 90 } } }\n"),
    ("tsconfig.json", r#"{"compilerOptions": {"strict": true}}"#),
    ("pyproject.toml", "[project]\nname = \"calc\"\n[tool.pytest.ini_options]\naddopts = \"-q\"\n"),
    ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\n[lib]\nname = \"calc\"\n"),
    (
        "pom.xml",
        "<project><plugin><artifactId>maven-surefire-plugin</artifactId><configuration></configuration></plugin></project>",
    ),
    ("build.gradle", "test {\n  useJUnitPlatform()\n}\njar {\n}\n"),
    ("web/__snapshots__/calc.test.ts.snap", "// Snapshot\n\nexports[`adds 1`] = `5`;\n"),
];
