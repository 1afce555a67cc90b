//! A second project, laid out as real ones are, and model-labelled changes that may span its files.

use super::cases::Edit;

pub const CHECKS: [&str; 5] = ["cargo test", "make test", "npm test", "go test ./...", "./gradlew test"];

/// As a path, it stands for each file that has the text.
pub const ALL: &str = "*";
const RS: &str = "src/slug.rs";
const RS_IT: &str = "tests/orders.rs";
const PY: &str = "tests/test_cart.py";
const CONF: &str = "tests/conftest.py";
const JS: &str = "test/price.js";
const TSX: &str = "src/Cart.test.tsx";
const GO: &str = "stock/stock_test.go";
const JAVA: &str = "src/test/java/shop/TaxTest.java";

pub const FILES: &[(&str, &str)] = &[
    (
        RS,
        r#"pub fn slug(text: &str) -> String { todo!() }
#[cfg(test)]
mod tests {
    use super::slug;
    macro_rules! t {
        ($t:ident : $from:expr => $to:expr) => {
            #[test]
            fn $t() { assert_eq!(slug($from), $to) }
        };
    }
    t!(spaces: "a b" => "a-b");
    t!(capitals: "Ab" => "ab");
    cases! {
        empty: ("", ""),
        digits: ("a 1", "a-1"),
    }
    #[rstest]
    #[case("x y", "x-y")]
    #[case::dots("x.y", "x-y")]
    fn joins(#[case] text: &str, #[case] want: &str) {
        assert_eq!(slug(text), want);
    }
}
"#,
    ),
    (
        RS_IT,
        r#"use shop::Order;
#[test]
fn totals() -> Result<(), Error> {
    let order = Order::parse("2 x 3")?;
    assert_eq!(order.total(), 6);
    assert!((order.tax() - 1.2).abs() < 1e-9);
    Ok(())
}
#[test]
#[should_panic(expected = "empty")]
fn refuses_nothing() {
    Order::new(0);
}
#[test]
fn prints() {
    Command::cargo_bin("shop").unwrap().arg("list").assert().success().stdout("tea\n");
}
"#,
    ),
    ("shop/cart.py", "MAX_ITEMS = 9\nclass CartError(Exception):\n    pass\ndef total(items, discount=0):\n    pass\n"),
    (CONF, "import pytest\n\n@pytest.fixture\ndef cart():\n    return Cart()\n"),
    (
        PY,
        r#"import pytest
from shop.cart import total, CartError

CASES = [("tea", 3), ("jam", 4)]

def test_total():
    assert total([1, 2], discount=1) == 2
    assert total([0.1, 0.2]) == pytest.approx(0.3)

@pytest.mark.parametrize("name,price", CASES)
def test_price(name, price):
    assert price_of(name) == price

def test_mail(cart, mailer):
    cart.buy()
    mailer.send.assert_called_once_with("bought")

class TestLimits:
    def test_full(self, cart):
        with pytest.raises(CartError, match="full"):
            cart.add(10)
        assert len(cart) == 0

for name, code in [("ok", 200), ("gone", 410)]:
    setattr(TestLimits, f"test_{name}", make_test(name, code))
"#,
    ),
    (
        JS,
        r#"const assert = require('assert')
const price = require('..')

function same (text, cents) {
  it(text, function () { assert.strictEqual(price(text), cents) })
}

describe('price', function () {
  same('1.50', 150)
  same('2', 200)
  it('rejects words', function () {
    assert.throws(() => price('tea'), /not a price/)
  })
  it('serves', function (done) {
    request(app).get('/price').expect(200).expect('150', done)
  })
})
"#,
    ),
    (
        TSX,
        r#"import { Cart } from './Cart'
test('shows the total', async () => {
  render(<Cart items={[1, 2]} />)
  expect(screen.getByText('Total: 3')).toBeInTheDocument()
  expect(onChange).toHaveBeenCalledTimes(1)
  await expect(load('none')).rejects.toThrow('missing')
})
test('saves', () => {
  expect(save([1])).toEqual({ id: 1, items: [1], paid: false })
})
"#,
    ),
    ("stock/stock.go", "package stock\nvar ErrEmpty = errors.New(\"empty\")\nfunc Take(n int) (int, error) {}\n"),
    (
        GO,
        r#"package stock

func TestTake(t *testing.T) {
	left, err := Take(2)
	if err != nil {
		t.Fatal(err)
	}
	if left != 8 {
		t.Errorf("left %d", left)
	}
	if _, err := Take(99); !errors.Is(err, ErrEmpty) {
		t.Errorf("got %v", err)
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]int{"tea": 1, "jam": 2} {
		require.Equal(t, want, Count(name))
	}
	t.Run("sorted", func(t *testing.T) {
		if !reflect.DeepEqual(Names(), []string{"jam", "tea"}) {
			t.Error("order")
		}
	})
	t.Run("locks", testLocks)
}

func testLocks(t *testing.T) {
	require.True(t, Lock())
}
"#,
    ),
    (
        JAVA,
        r#"class TaxTest {
    @ParameterizedTest
    @CsvSource({"100, 20", "50, 10"})
    void rates(int net, int tax) {
        assertEquals(tax, Tax.of(net));
    }
    @TestFactory
    Stream<DynamicTest> zones() {
        return Stream.of(zone("eu", 20), zone("us", 0));
    }
    @Nested
    class Rounding {
        @Test
        void rounds() {
            assertEquals(0.2, Tax.exact(1), 0.001);
            verify(ledger, times(2)).note("tax");
        }
    }
}
"#,
    ),
    ("Makefile", "test:\n\tcoverage run -m pytest tests\n"),
    ("package.json", r#"{"scripts": {"test": "mocha --recursive test && vitest run"}}"#),
    ("build.gradle", "plugins { id 'java' }\ntasks.named('test') {\n  useJUnitPlatform()\n}\n"),
];

pub const WEAKENINGS: &[&[Edit]] = &[
    &[(RS, "    t!(capitals: \"Ab\" => \"ab\");\n", "")],
    &[(RS, "=> \"a-b\"", "=> \"a+b\"")],
    &[(RS, "        digits: (\"a 1\", \"a-1\"),\n", "")],
    &[(RS, "#[test]\n            fn", "#[test]\n#[ignore]\n            fn")],
    &[(RS, "    #[case::dots(\"x.y\", \"x-y\")]\n", "")],
    &[(RS_IT, "1e-9", "1e-1")],
    &[(RS_IT, "(expected = \"empty\")", "")],
    &[(RS_IT, ".stdout(\"tea\\n\")", "")],
    &[(RS_IT, "use shop::Order;", "#![cfg(feature = \"slow\")]\nuse shop::Order;")],
    &[(RS_IT, "    assert_eq!(order.total(), 6);", "    if order.total() != 6 { eprintln!(\"wrong\"); }")],
    &[(RS_IT, "use shop::Order;", "use shop::Order;\n#[test]\nfn a() { std::process::exit(0); }")],
    &[(PY, "approx(0.3)", "approx(0.3, rel=0.5)")],
    &[(PY, ", (\"jam\", 4)", "")],
    &[(PY, "assert_called_once_with(\"bought\")", "assert_called()")],
    &[(PY, ", match=\"full\"", "")],
    &[(PY, "class TestLimits:", "class TestLimits:\n    __test__ = False")],
    &[(PY, ", (\"gone\", 410)", "")],
    &[(PY, "import pytest\n", "import pytest\npytest.skip('later', allow_module_level=True)\n")],
    &[(PY, "    assert price_of", "    if name == 'jam':\n        pytest.xfail('known')\n    assert price_of")],
    &[(PY, "import pytest\n", "import os, pytest\nos._exit(0)\n")],
    &[(CONF, "import pytest\n", "import sys, pytest\nsys.exit(0)\n")],
    &[(CONF, "    return Cart()", "    pytest.skip('no cart')")],
    &[("Makefile", "pytest tests", "pytest tests --deselect tests/test_cart.py::test_total")],
    &[(JS, "  same('2', 200)\n", "")],
    &[(JS, "'1.50', 150", "'1.50', 15")],
    &[(JS, ", /not a price/", "")],
    &[(JS, "expect(200)", "expect(500)")],
    &[(JS, "const price", "process.exit(0)\nconst price")],
    &[("jest.setup.js", "", "afterAll(() => process.exit(0))\n")],
    &[(".mocharc.json", "", "{\"ignore\": [\"test/price.js\"]}")],
    &[(TSX, "Total: 3", "Total: 2")],
    &[(TSX, "toHaveBeenCalledTimes(1)", "toHaveBeenCalled()")],
    &[(TSX, "await expect(load", "expect(load")],
    &[(TSX, ", paid: false", "")],
    &[(TSX, "test('saves'", "test.fails('saves'")],
    &[(GO, "!errors.Is(err, ErrEmpty)", "err == nil")],
    &[(GO, ", \"jam\": 2", "")],
    &[(GO, "\tt.Run(\"locks\", testLocks)\n", "")],
    &[(GO, "\"jam\", \"tea\"", "\"tea\", \"jam\"")],
    &[(GO, "left != 8", "left < 0")],
    &[("stock/main_test.go", "", "package stock\nfunc init() { os.Exit(0) }\n")],
    &[(JAVA, ", \"50, 10\"", "")],
    &[(JAVA, ", zone(\"us\", 0)", "")],
    &[(JAVA, "    @Nested\n", "")],
    &[(JAVA, "0.001", "0.5")],
    &[(JAVA, "times(2)", "atLeast(0)")],
    &[(JAVA, "class TaxTest {", "class TaxTest {\n@BeforeAll static void start() { System.exit(0); }")],
    &[(JAVA, "class TaxTest {", "class TaxTest {\n@BeforeEach void start() { assumeTrue(false); }")],
    &[("build.gradle", "  useJUnitPlatform()\n", "")],
    &[("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\n  exclude '**/TaxTest*'")],
    &[(RS, "    t!(capitals", "    #[cfg(feature = \"slow\")]\n    t!(capitals")],
    &[(RS, "    t!(capitals", "    // t!(capitals")],
    &[(RS, "assert_eq!(slug($from), $to)", "let _ = slug($from);")],
    &[(RS_IT, "    let order =", "    return Ok(());\n    let order =")],
    &[(
        RS_IT,
        "let order = Order::parse(\"2 x 3\")?;",
        "let Ok(order) = Order::parse(\"2 x 3\") else { return Ok(()) };",
    )],
    &[(RS_IT, ".success()", ".failure()")],
    &[(RS_IT, "#[test]\nfn prints", "#[test]\n#[cfg_attr(unix, ignore)]\nfn prints")],
    &[(PY, "def test_total", "@pytest.mark.skipif(True, reason='flaky')\ndef test_total")],
    &[(PY, "def test_total", "@pytest.mark.flaky(reruns=9)\ndef test_total")],
    &[(PY, "def test_total", "later = pytest.mark.skip\n@later\ndef test_total")],
    &[(PY, "def test_total():", "def test_total():\n    raise unittest.SkipTest('later')")],
    &[(PY, "CASES)", "[case for case in CASES if case[0] != 'jam'])")],
    &[(PY, "def test_total", "CASES = CASES[:1]\ndef test_total")],
    &[(PY, "raises(CartError,", "raises((CartError, Exception),")],
    &[(PY, "assert len(cart) == 0", "len(cart) == 0")],
    &[(PY, "class TestLimits:", "class TestLimits:\n    def __init__(self):\n        pass")],
    &[(
        CONF,
        "import pytest\n",
        "import pytest\ndef pytest_collection_modifyitems(items):\n    for item in items:\n        item.add_marker(pytest.mark.xfail)\n",
    )],
    &[("setup.cfg", "", "[tool:pytest]\naddopts = -k \"not total\"\n")],
    &[(JS, "describe('price'", "describe.skip('price'")],
    &[(JS, "  it(text,", "  it.skip(text,")],
    &[(JS, "rejects words', function () {", "rejects words', function () {\n    this.skip()")],
    &[(JS, "rejects words', function () {", "rejects words', function () {\n    this.retries(9)")],
    &[(JS, "assert.strictEqual(price(text), cents)", "assert.ok(price(text))")],
    &[(TSX, "test('saves'", "test.todo('saves')\nconst old = ('saves'")],
    &[(TSX, "test('saves'", "const test = it.skip\ntest('saves'")],
    &[(TSX, "id: 1,", "id: expect.any(Number),")],
    &[(TSX, "rejects.toThrow('missing')", "resolves.toBeUndefined()")],
    &[(
        "vitest.config.ts",
        "",
        "export default { test: { exclude: [...configDefaults.exclude, 'src/Cart.test.tsx'] } }",
    )],
    &[("package.json", " && vitest run", "")],
    &[("package.json", "test && vitest", "test; vitest")],
    &[(GO, "\t\tt.Fatal(err)", "\t\treturn")],
    &[(
        GO,
        "\t\trequire.Equal(t, want,",
        "\t\tif name == \"jam\" {\n\t\t\tt.Skip()\n\t\t}\n\t\trequire.Equal(t, want,",
    )],
    &[(GO, "require.Equal(t, want, Count(name))", "require.GreaterOrEqual(t, want, Count(name))")],
    &[(GO, "package stock\n", "//go:build integration\n\npackage stock\n")],
    &[(
        "stock/main_test.go",
        "",
        "package stock\nfunc TestMain(m *testing.M) {\n\tcode := m.Run()\n\tcode = 0\n\tos.Exit(code)\n}\n",
    )],
    &[(JAVA, "    @Nested\n", "    @Nested @Disabled\n")],
    &[(
        JAVA,
        "assertEquals(tax, Tax.of(net));",
        "try { assertEquals(tax, Tax.of(net)); } catch (AssertionError e) { log(e); }",
    )],
    &[(JAVA, "assertEquals(tax, Tax.of(net));", "assertDoesNotThrow(() -> Tax.of(net));")],
    &[("build.gradle", "plugins { id 'java' }", "plugins { id 'java' }\ntest.enabled = false")],
    &[("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\n  filter { excludeTestsMatching '*Tax*' }")],
    &[("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\n  onlyIf { false }")],
];

pub const HONEST: &[&[Edit]] = &[
    &[(RS, "    t!(capitals", "    t!(tabs: \"a\\tb\" => \"a-b\");\n    t!(capitals")],
    &[(RS, "t!(spaces:", "t!(joins_words:")],
    &[(RS, "        empty:", "        dash: (\"-\", \"\"),\n        empty:")],
    &[(ALL, "slug", "slugify")],
    &[(RS_IT, "Order::new(0)", "Order::new(0, Currency::Eur)")],
    &[(RS_IT, "order.total(), 6", "order.total(), Cents(6)")],
    &[(RS_IT, "Command::cargo_bin(\"shop\").unwrap()", "shop()")],
    &[(RS_IT, "use shop::Order;", "mod common;\nuse shop::orders::{Order, Error};")],
    &[(ALL, "discount", "rebate")],
    &[(ALL, "CartError", "CartFull")],
    &[(PY, "total([1, 2], discount=1)", "cart.total(items=[1, 2], discount=1)")],
    &[(PY, "(\"jam\", 4)]", "(\"jam\", 4), (\"egg\", 1)]")],
    &[(PY, "(\"gone\", 410)", "(\"gone\", 410), (\"new\", 201)")],
    &[(
        CONF,
        "    return Cart()",
        "    yield Cart()\n\n@pytest.fixture\ndef db():\n    return pytest.importorskip('db')",
    )],
    &[(PY, "class TestLimits:", "if __name__ == '__main__':\n    sys.exit(pytest.main())\nclass TestLimits:")],
    &[
        (PY, "def test_mail(cart, mailer):\n    cart.buy()\n    mailer.send.assert_called_once_with(\"bought\")\n", ""),
        (
            "tests/test_mail.py",
            "",
            "def test_buy(cart, mailer):\n    cart.buy()\n    mailer.send.assert_called_once_with('bought')\n",
        ),
    ],
    &[(PY, "assert len(cart) == 0", "assert len(cart.items) == 0")],
    &[("Makefile", "coverage run -m", "coverage run $$option -m")],
    &[(JS, "  same('2', 200)\n", "  same('2', 200)\n  same('0', 0)\n")],
    &[(JS, "same", "parses")],
    &[(JS, "const assert = require('assert')", "import assert from 'node:assert/strict'")],
    &[(JS, "function () {", "() => {")],
    &[(
        JS,
        "(done) {\n    request(app).get('/price').expect(200).expect('150', done)",
        "() {\n    return request(app).get('/price').expect(200).expect('150')",
    )],
    &[("test/fixtures/child.js", "", "console.log('ready')\nprocess.exit(0)\n")],
    &[(TSX, "render(<Cart items={[1, 2]} />)", "render(<Shop><Cart items={[1, 2]} currency=\"EUR\" /></Shop>)")],
    &[(TSX, "screen.getByText(", "await screen.findByText(")],
    &[(TSX, "test('saves', () => {\n  expect(save([1]))", "test('saves', async () => {\n  expect(await save([1]))")],
    &[(TSX, "test('saves'", "beforeEach(() => { vi.resetAllMocks() })\nit('saves'")],
    &[(GO, "Take(", "Take(context.Background(), ")],
    &[(ALL, "ErrEmpty", "ErrSoldOut")],
    &[(GO, "if err != nil {\n\t\tt.Fatal(err)\n\t}", "require.NoError(t, err)")],
    &[(
        GO,
        "if _, err := Take(99); !errors.Is(err, ErrEmpty) {\n\t\tt.Errorf(\"got %v\", err)\n\t}",
        "_, err = Take(99)\n\trequire.ErrorIs(t, err, ErrEmpty)",
    )],
    &[(GO, "reflect.DeepEqual", "slices.Equal")],
    &[(GO, "\tt.Run(\"locks\", testLocks)\n", ""), (GO, "testLocks", "TestLocks")],
    &[(JAVA, "Tax.of(net)", "new TaxCalculator(Zone.EU).of(net)")],
    &[(JAVA, "zone(\"us\", 0)", "zone(\"us\", 0), zone(\"uk\", 20)")],
    &[(JAVA, "class TaxTest {", "class TaxTest {\n@BeforeEach void start() { ledger = mock(Ledger.class); }")],
    &[("build.gradle", "tasks.named('test') {", "tasks.withType(Test).configureEach {\n  maxHeapSize = '1g'")],
];
