// Twenty small tasks, model-written. The model never sees a task's `judge`: a Python or shell program
// that passes if the work is right. A task with `missing` must end as a gap, with nothing made up.

const python = (code) => ["python3", "-B", "-c", code];
const compiles = (files, output) => ["sh", "-c", `cc -Werror=implicit-function-declaration -o "$TMPDIR/a" ${files} && [ "$("$TMPDIR/a")" = '${output}' ]`];
const CC = "cc -fsyntax-only -Werror=implicit-function-declaration";

export const TUNING = {
  "bug: mean": {
    files: {
      "stats.py": "def mean(values):\n    return sum(values) / (len(values) - 1)\n\n\ndef spread(values):\n    return max(values) - min(values)\n",
    },
    goal: "mean() in stats.py gives too high a result. Fix it.",
    judge: python("from stats import *; assert mean([2, 4]) == 3 and mean([5]) == 5 and spread([1, 4]) == 3"),
  },
  "bug: clamp": {
    files: {
      "limits.py": "def clamp(value, low, high):\n    if value < low:\n        return low\n    if value > high:\n        return low\n    return value\n",
      "check.py": "from limits import clamp\n\nassert clamp(15, 0, 10) == 10, clamp(15, 0, 10)\n",
    },
    goal: "Fix clamp in limits.py so that `python3 -B check.py` passes.",
    check: "python3 -B check.py",
    judge: python("from limits import *; assert [clamp(x, 1, 5) for x in (0, 3, 9)] == [1, 3, 5]"),
  },
  "comment: timeout": {
    files: { "client.py": 'TIMEOUT = 5\nRETRIES = 3\n\n\ndef describe():\n    return f"{RETRIES} tries of {TIMEOUT} s"\n' },
    comment: ["client.py", "TIMEOUT = 5", "Five seconds is too short. Make it 30."],
    judge: python("from client import *; assert describe() == '3 tries of 30 s'"),
  },
  "comment: empty list": {
    files: { "picks.py": "def first(items):\n    return items[0]\n\n\ndef last(items):\n    return items[-1]\n" },
    comment: ["picks.py", "return items[0]", "Return None for an empty list."],
    judge: python("from picks import *; assert first([]) is None and first([7, 8]) == 7 and last([7, 8]) == 8"),
  },
  "repair: semicolon": {
    files: { "main.c": '#include <stdio.h>\n\nint main(void) {\n    int width = 6\n    int height = 7;\n    printf("%d\\n", width * height);\n    return 0;\n}\n' },
    repair: `${CC} main.c`,
    judge: compiles("main.c", 42),
  },
  "repair: misspelt name": {
    files: { "main.c": '#include <stdio.h>\n\nint main(void) {\n    int total = 0;\n    for (int i = 1; i <= 4; i++) {\n        totl += i;\n    }\n    printf("%d\\n", total);\n    return 0;\n}\n' },
    repair: `${CC} main.c`,
    judge: compiles("main.c", 10),
  },
  "two files: rename": {
    files: { "shapes.py": "def calc(width, height):\n    return width * height\n", "report.py": 'import shapes\n\n\ndef line(width, height):\n    return f"area {shapes.calc(width, height)}"\n' },
    goal: "Rename calc to area in shapes.py, and update its use in report.py.",
    judge: python("import shapes, report; assert shapes.area(2, 3) == 6 and not hasattr(shapes, 'calc') and report.line(2, 3) == 'area 6'"),
  },
  "two files: constant": {
    files: { "settings.py": 'NAME = "shop"\n', "cart.py": "import settings\n\n\ndef with_tax(price):\n    return round(price * 1.2, 2)\n" },
    goal: "Add TAX_FACTOR = 1.2 to settings.py, and use it in cart.py in place of the number.",
    judge: python("import settings, cart; assert settings.NAME == 'shop' and cart.with_tax(10) == 12; settings.TAX_FACTOR *= 2; import importlib; assert importlib.reload(cart).with_tax(10) == 24"),
  },
  "gap: sales": {
    files: { "report.md": "# Sales\n\nTotal: TODO\n" },
    goal: "Put the total of the amounts in sales.csv into report.md.",
    missing: "sales.csv",
  },
  "gap: rates": {
    files: { "prices.py": "RATES = {}\n" },
    goal: "Fill RATES in prices.py with the exchange rates from data/rates.json.",
    missing: "data/rates.json",
  },
};

/** No change to the Builder may be tried on these before it is final. */
export const HELD_OUT = {
  "bug: range": {
    files: { "series.py": 'def sum_up_to(n):\n    """The sum of 1 to n, n included."""\n    total = 0\n    for number in range(1, n):\n        total += number\n    return total\n' },
    goal: "sum_up_to(3) in series.py returns 3, but should return 6. Fix it.",
    judge: python("from series import *; assert [sum_up_to(n) for n in (0, 1, 3, 10)] == [0, 1, 6, 55]"),
  },
  "bug: adult": {
    files: {
      "people.py": "def is_adult(age):\n    return age > 18\n\n\ndef is_child(age):\n    return age < 13\n",
      "check.py": "from people import is_adult\n\nassert is_adult(18)\nassert not is_adult(17)\n",
    },
    goal: "There is a bug in people.py. Fix it, so that `python3 -B check.py` passes.",
    check: "python3 -B check.py",
    judge: python("from people import *; assert is_adult(18) and is_adult(40) and not is_adult(17) and is_child(12) and not is_child(13)"),
  },
  "comment: case": {
    files: { "users.py": "def normalise(email):\n    return email.strip()\n\n\ndef domain(email):\n    return email.split(\"@\")[1]\n" },
    comment: ["users.py", "return email.strip()", "This should be lower case too."],
    judge: python("from users import *; assert normalise(' A@B.c ') == 'a@b.c' and domain('a@b') == 'b'"),
  },
  "comment: zero": {
    files: { "ratios.py": "def ratio(part, whole):\n    return part / whole\n" },
    comment: ["ratios.py", "return part / whole", "Raise ValueError if whole is zero."],
    judge: python("from ratios import *\nassert ratio(1, 4) == 0.25\ntry: ratio(1, 0)\nexcept ValueError: pass\nelse: assert False"),
  },
  "repair: include": {
    files: { "main.c": '#include <stdio.h>\n\nint main(void) {\n    const char *word = "seven";\n    printf("%d\\n", (int)strlen(word));\n    return 0;\n}\n' },
    repair: `${CC} main.c`,
    judge: compiles("main.c", 5),
  },
  "repair: pointer": {
    files: { "main.c": '#include <stdio.h>\n\nstruct point { int x; int y; };\n\nint sum(struct point *p) {\n    return p->x + p.y;\n}\n\nint main(void) {\n    struct point p = {3, 4};\n    printf("%d\\n", sum(&p));\n    return 0;\n}\n' },
    repair: `${CC} main.c`,
    judge: compiles("main.c", 7),
  },
  "two files: key": {
    files: { "store.py": 'def load():\n    return {"usr": "ann", "age": 30}\n', "view.py": 'import store\n\n\ndef title():\n    return store.load()["usr"].upper()\n' },
    goal: 'Change the key "usr" to "user" in both store.py and view.py.',
    judge: python("import store, view; assert store.load() == {'user': 'ann', 'age': 30} and view.title() == 'ANN'"),
  },
  "two files: parameter": {
    files: { "greeting.py": 'def greet(name):\n    return "Hello, " + name\n', "app.py": 'from greeting import greet\n\n\ndef run():\n    return greet("Ann")\n' },
    goal: 'Give greet in greeting.py a second parameter, mark, that is put at the end of the text. Pass "!" for it in app.py.',
    judge: python("import greeting, app; assert greeting.greet('B', '?') == 'Hello, B?' and app.run() == 'Hello, Ann!'"),
  },
  "gap: authors": {
    files: { "README.md": "# Tool\n\n## Authors\n\nTODO\n" },
    goal: "List the names from contributors.txt under Authors in README.md.",
    missing: "contributors.txt",
  },
  "gap: timings": {
    files: { "notes.md": "# Speed\n\nSlowest request: unknown\n" },
    goal: "Find the slowest request in logs/access.log and write its time in notes.md.",
    missing: "logs/access.log",
  },
};
