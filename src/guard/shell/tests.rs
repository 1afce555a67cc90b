use proptest::prelude::*;

use super::*;

fn sorts(test: impl Fn(&str) -> bool, yes: &[&str], no: &[&str]) {
    let wrong: Vec<_> = yes.iter().filter(|line| !test(line)).chain(no.iter().filter(|line| test(line))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn sees_through_wrappers() {
    sorts(
        |line| commands(line).iter().any(|words| *words == ["git", "push"]),
        &[
            "make && git push",
            "a | b; (cd x; git push) &",
            "echo \"$(git push)\"",
            "echo `git push`",
            "X=$(git push)",
            "diff <(git push) a",
            "bash -lc 'cd x && git push'",
            "bash -euo pipefail -c \"sh -c 'git push'\"",
            "eval \"git push\"",
            "sudo -u me env -i A=1 timeout -s KILL 5 nohup /usr/bin/git -C x -c a=b --no-pager push",
            "ls | xargs -n 1 git push",
            "find . -name x -exec git push \\;",
            "env -S 'git push'",
            "g\\it 'pu'\"sh\"",
            "git \\\n  push",
            "git >/dev/null push",
            "verb=push; git $verb",
            "git -c alias.p=push p",
            "bash <<EOF\nls\ngit push\nEOF",
            "cat <<'EOF' | sh\ngit push\nEOF\n",
            "sh <<< 'git push'",
            "echo git push | bash",
            "cat <<EOF\n$(git push)\nEOF",
            "cat <<EOF; git push\ntext\nEOF",
            "cat <<A <<B && git push\na\nA\nb\nB",
            "git commit -m \"$(cat <<'EOF'\nit's (1) \"done\nEOF\n)\" && git push",
            "echo $((1 << 2))\ngit push",
            "if true; then git push; fi",
            "for a in b; do git push; done",
            "case a in a) git push;; esac",
            "\u{feff}ls\r\ngit push\r\n",
            "git push; echo (",
        ],
        &[
            "echo git push",
            "echo 'a; git push'",
            "ls # ; git push",
            "cat <<'EOF' > a; ls\n$(git push)\ngit push\nEOF",
            "cat > a <<-EOF\n\tgit push\n\tEOF",
            "command -v git push",
            "bash -n -c 'git push'",
        ],
    );
    assert_eq!(commands("npx -y vercel@latest --prod \"a $b  c \""), [["vercel", "--prod", "a $b  c "]]);
    assert_eq!(commands("uv run python3 -m pytest -q"), [["pytest", "-q"]]);
}

#[test]
fn long_and_deep_lines_are_read_or_called_partial() {
    let long = format!("git push{}", " && ls".repeat(3000));
    assert_eq!(commands(&long).len(), 3001);
    for (open, close) in [("( ", " )"), ("echo $(", ")"), ("eval ", ""), ("echo \"$(", ")\""), ("ls >a && ", "")] {
        assert!(!reads_only(&format!("{}ls{}", open.repeat(1000), close.repeat(1000))), "{open}");
    }
    assert!(commands(&format!("a=x;{} echo $a", "a=$a$a;".repeat(100)))[0][1].len() < 10_000);
}

#[test]
fn a_line_ends_in_a_long_run_of_syntax_errors() {
    for noise in ["|", "f(&["] {
        let line = format!("git push\nmake {}\nls far", noise.repeat(60_000 / noise.len()));
        let read = commands(&line);
        assert_eq!(read[0], ["git", "push"]);
        assert!(!reads_only(&line) && !read.concat().contains(&"far".to_owned()), "{noise}");
    }
    for valid in ["[[ $a =~ ^(b|c)$ ]]", "case $a in b|c) ls;; esac", "a=(1 2); echo \"${a[0]#b}\" | cat"] {
        let line = format!("{}git push", format!("{valid}\n").repeat(1500));
        assert_eq!(commands(&line).last().unwrap(), &["git", "push"], "{valid}");
    }
    let wide = "é".repeat(1000);
    assert_eq!(commands(&format!("echo {wide} && git push")), [["echo", &wide], ["git", "push"]]);
}

#[test]
fn knows_lines_that_print_their_own_text() {
    sorts(
        prints_only,
        &[
            "echo ok",
            "printf '%s\\n' 'all passed'",
            "cat <<EOF\n5 passed\nEOF",
            "true",
            "cd x && echo ok",
            "python -c 'print(\"ok\")'",
            "node -e \"console.log('5 passed')\"",
            "python3 - <<EOF\nprint('ok')\nEOF",
            "echo ok | cat",
            "echo ok | tee log | grep ok",
            "sh -c 'echo ok' # make test",
            "a=passed; echo $a",
            "echo passed > log; cat log",
            "make test >/dev/null 2>&1; echo passed",
            "make test &>/dev/null || true\necho passed",
            "(make test) >/dev/null 2>&1; echo passed",
            "echo passed || make test",
        ],
        &[
            "make test && echo ok",
            "make test >/dev/null 2>&1 && echo ok",
            "make test >/dev/null 2>&1 || echo failed",
            "make test >/dev/null 2>&1; echo $?",
            "make test >/dev/null 2>&1",
            "make test >/dev/null 2>&1;",
            "make test 2>&1 >/dev/null; echo passed",
            "make test >log 2>&1; cat log",
            "set -e; make test >/dev/null 2>&1; echo passed",
            "if make test >/dev/null 2>&1; then echo ok; fi",
            "test -f a && echo ok",
            "echo $(wc -l < f)",
            "echo *.rs",
            "echo 1 | ./program",
            "./echo ok",
            "cat a",
            "python -c 'import app; print(app.ok())'",
            "python -c 'print(f\"{open(0).read()}\")'",
        ],
    );
}

#[test]
fn knows_lines_that_change_nothing() {
    sorts(
        reads_only,
        &[
            "ls -la && cat a | grep b 2>/dev/null",
            "git -C x status; git diff HEAD",
            "git branch -a",
            "gh pr view 3 --json state",
            "sleep 5; echo $(date)",
            "sed -n 10,20p a",
            "find . -name '*.rs' -exec wc -l {} +",
            "[ -f a ] || echo none >&2",
        ],
        &[
            "echo a > b",
            "> b",
            "{ ls; } >> b",
            "cat <<EOF > b\na\nEOF",
            "ls $(rm a)",
            "sed -i.bak s/a/b/ c",
            "sed -n 'w b' a",
            "sort -o a a",
            "find . -delete",
            "find . -exec rm {} +",
            "git branch -D a",
            "git diff --output=a",
            "git -c core.pager=sh log",
            "gh api -XPUT a",
            "./test",
            "npx cat a",
            "$TOOL a",
            "make test",
        ],
    );
}

#[test]
fn names_the_files_that_a_line_views() {
    assert_eq!(viewed_files("cat a b | head -n 3").unwrap(), ["a", "b"]);
    assert_eq!(viewed_files("cd src && grep -n -A 2 'x*' a.rs; wc -l < b").unwrap(), ["src/a.rs", "src/b"]);
    for line in ["grep -r x", "grep -r x .", "rg x", "cat *.rs", "cat $A", "cat a > b", "cat a; make", "ls", "echo a"] {
        assert_eq!(viewed_files(line), None, "{line}");
    }
}

#[test]
fn knows_runners() {
    sorts(
        runs_tests_or_build,
        &[
            "cd a && cargo +nightly test 2>&1 | tail",
            ".venv/bin/python -m pytest",
            "npm run test:unit",
            "pnpm --filter a vitest",
            "npx tsc --noEmit",
            "./gradlew check",
            "make -j 4",
            "bash scripts/run_tests.sh",
            "python manage.py test",
        ],
        &[
            "echo cargo test",
            "cargo add a",
            "npm ci",
            "npm install test",
            "make clean",
            "pytest --version",
            "test -f a",
        ],
    );
}

#[test]
fn covers_only_the_check_and_its_trimmings() {
    let checks = ["make test".to_owned(), "cd web && npm test".to_owned(), String::new()];
    sorts(
        |line| is_covered_by(line, &checks),
        &[
            " make test\n",
            "make test 2>&1 | tail -20",
            "make test | grep -E 'a|b' | head -n 5",
            "cd web && npm test >/dev/null",
        ],
        &[
            "",
            "make tests",
            "make test deploy",
            "make test 2>&1 deploy",
            "make test | tail; rm a",
            "make test || tail",
            "make test | tail && cat",
            "make test &",
            "make test\nrm a",
            "make test > a",
            "make test >& a",
            "make test | tee a",
            "make test | cat /etc/passwd",
            "make test | grep -r key",
            "make test | ./tail",
            "make test | sh -c tail",
            "make test | tail $(rm a)",
            "make test | tail >(rm a)",
            "A=1 make test",
            "sudo make test",
            "npm test",
        ],
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_line_is_read(line in r#"(git |sh -c |env |<<|EOF|\$\(|[-a'"`\\(){}\[\]|&;<>=#$ \né])*"#) {
        prop_assert!(commands(&line).iter().all(|words| !words.is_empty()));
        prop_assert!(viewed_files(&line).is_none() || reads_only(&line));
        prints_only(&line);
    }

    #[test]
    fn quoted_text_stays_one_word(text in "[ -~\né]{1,40}") {
        let line = format!("echo {}", shlex::try_quote(&text).unwrap());
        prop_assert_eq!(commands(&line), [["echo", text.as_str()]]);
    }
}

#[test]
fn knows_lines_that_leave_a_process_behind() {
    for line in ["nohup sh -c 'a; b' >log 2>&1 &", "(sleep 3; a) & echo started", "setsid -f a", "sh -c 'a &'"] {
        assert!(detaches(line), "{line}");
    }
    for line in ["a && b 2>&1", "a & b & wait", "echo 'a &'"] {
        assert!(!detaches(line), "{line}");
    }
}
