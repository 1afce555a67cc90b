//! These lines are only ever parsed.

use std::path::PathBuf;

use DoorKind::*;

use super::*;

fn in_place<T>(act: impl FnOnce(&Place) -> T) -> T {
    act(&Place {
        cwd: Path::new("/home/u/app/src"),
        root: Path::new("/home/u/app"),
        home: Some(Path::new("/home/u")),
        temp: &[PathBuf::from("/tmp")],
        state: Path::new("/home/u/.local/state/finishline"),
        config: Path::new("/home/u/.config/finishline"),
        branch_in: |folder| Some(if folder.starts_with("/home/u/app") { "main" } else { "topic" }.to_owned()),
    })
}

fn doors(stop_before: &[&str], allow: &[&str]) -> Doors {
    let owned = |entries: &[&str]| entries.iter().map(|&entry| entry.to_owned()).collect();
    Doors { stop_before: owned(stop_before), allow: owned(allow) }
}

/// `lines` holds one command line a line.
#[track_caller]
fn expect(doors: &Doors, expected: Option<Stop>, lines: &str) {
    let results = lines.lines().map(|line| (line.trim(), in_place(|place| before_command(line, doors, place))));
    let wrong: Vec<_> = results.filter(|(_, stop)| *stop != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

fn stated(entry: &str) -> Option<Stop> {
    Some(Stop::Stated(entry.to_owned()))
}

#[test]
fn irreversible_commands_are_doors_by_default() {
    let cases = [
        (ForcePush, "git push -f\ngit push -uf o m\ngit push --force-with-lease=m\ngit push o +m\ngit push o :m"),
        (Merge, "gh pr merge 3 --squash\ngh -R a/b pr merge\ngh api -X PUT repos/a/b/pulls/3/merge\nglab mr merge"),
        (Publish, "npm publish\npnpm -r publish\ncargo +stable publish\npython -m twine upload a\nmake publish"),
        (Deploy, "npx vercel --prod\nfly deploy\nnpm run deploy:prod\nENV=production ./deploy.sh\nterraform apply"),
        (Deploy, "kubectl --context prod-eu apply -f a\ncap production deploy\nnetlify deploy --prod"),
        (Destroy, "terraform -chdir=a destroy\nterraform apply -destroy\nkubectl -n a delete ns b\naws s3 rb s3://a"),
        (Destroy, "aws ec2 terminate-instances\ngcloud sql instances delete a\npsql prod -c 'DROP TABLE a'"),
        (DeleteOutside, "rm -rf /opt/a\nrm -r ../../b\ncd /var && rm -fr a\nrm -rf ~/b\nrm -rf \"$HOME/b\"\nrm -rf .."),
        (DeleteOutside, "a=/opt; sudo rm -R $a\nfind /var -name '*.log' -delete\nrm -rf /tmp/../opt\nrm -rf /tmp"),
    ];
    for (kind, lines) in cases {
        expect(&Doors::default(), Some(Stop::Default(kind)), lines);
        expect(&doors(&[kind.name()], &[]), stated(kind.name()), lines);
        expect(&doors(&[kind.name()], &[kind.name()]), None, lines);
    }
}

#[test]
fn ordinary_work_meets_no_door() {
    let lines = "git push -u origin fix-force
        git push --follow-tags
        git merge main && gh pr create --title 'npm publish'
        git commit -m 'do not git push --force; rm -rf /'
        grep -rn 'terraform destroy' . | head
        echo goal clear
        git push --force --dry-run
        cargo publish -n
        npm publish --help
        npm install publish
        kubectl delete ns a --dry-run=client
        kubectl delete pod a
        terraform plan -destroy
        fly deploy --app a-staging
        vercel build --prod
        python tests/test_publish.py
        cat deploy-prod.sh
        gh api repos/a/b/pulls/3/merge
        rm -rf ../target node_modules ./* /tmp/a /tmp/*.log \"$PWD/a\"
        a=$(mktemp -d); cd $a; rm -rf b \"$a\"
        (cd /opt; ls); rm -rf a
        find .. -name '*.pyc' -delete
        rm /opt/a
        goal status --json; goal check 'run it'; goal lint clear; goal clear --help
        cat ~/.config/finishline/config.toml; ls -R ~/.local/state/finishline
        cp ~/.local/state/finishline/goals.db /tmp/a
        sqlite3 ~/.local/state/finishline/goals.db 'select 1'
        mv a ~ && touch ~/.config/finishline-notes
        claude -p 'explain /goal'";
    expect(&Doors::default(), None, lines);
}

#[test]
fn stated_doors_stop_every_spelling() {
    for entry in ["push", "git push"] {
        let lines = "git push\nmake && git -C a push origin\nsh -c 'git push -f'\nnpm publish; git push";
        expect(&doors(&[entry], &[]), stated(entry), lines);
        expect(&doors(&[entry], &[]), None, "git stash push\ngit commit -m push\ngit push -n\ngit log --grep push");
    }
    let cases = [
        ("merge", "git merge main", "git merge --abort\ngit merge-base a b"),
        ("commit", "git commit -am --help\ngit commit -n", "git add .\ngit commit --dry-run"),
        ("open-pr", "gh pr create --fill", "gh pr list"),
        ("deploy", "vercel\nmake deploy\nhelm upgrade a b", "helm list"),
        ("kubectl scale", "kubectl -n a scale b", "kubectl get scale"),
        ("git reset --hard", "git reset HEAD~ --hard", "git reset --soft"),
        ("rm -rf", "rm -f -r a", "rm -f a"),
        ("./ship.sh", "bash ship.sh\n/home/u/app/ship.sh now", "cat ship.sh"),
        ("sudo", "ls; sudo ls\nsudo sh -c ls", "ls sudo"),
    ];
    for (entry, stopped, passed) in cases {
        expect(&doors(&[entry], &[]), stated(entry), stopped);
        expect(&doors(&[entry], &[]), None, passed);
    }
}

#[test]
fn allowing_a_push_does_not_allow_force() {
    for entry in ["push", "git push"] {
        expect(&doors(&["push"], &[entry]), None, "git push origin");
        expect(&doors(&[], &[entry]), Some(Stop::Default(ForcePush)), "git push --force");
    }
    for entry in ["force-push", "git push --force"] {
        expect(&doors(&["push"], &[entry]), None, "git push --force\ngit push origin -f");
        expect(&doors(&["push"], &[entry]), stated("push"), "git push");
    }
    expect(&doors(&[], &["npx vercel --prod"]), None, "npx vercel --prod --yes");
    expect(&doors(&["sudo"], &["sudo"]), Some(Stop::Default(DeleteOutside)), "sudo rm -rf /opt");
}

#[test]
fn nothing_opens_tampering() {
    let lines = "goal clear
        ../target/debug/goal --json accept
        env A=1 /usr/local/bin/goal allow push
        $(which goal) pause
        echo {} | goal hook claude
        pkill -f goal
        claude -p '/goal clear' --resume a
        echo '/goal clear' | npx @anthropic-ai/claude-code
        codex exec '$goal off'
        claude plugin disable finishline
        rm ~/.local/state/finishline/goals.db
        rm -rf ~/.local
        rm -rf ~/.local/state/fin*
        rm -rf $XDG_STATE_HOME/finishline
        mv ~/.config ~/.old
        cd ~/.local/state/finishline && sqlite3 goals.db 'select 1; delete from goals'
        echo a >> ${HOME}/.config/finishline/config.toml
        sed -i s/a/b/ ../../.config/finishline/config.toml
        dd if=/dev/zero of=/home/u/.local/state/finishline/goals.db
        python3 -c \"import shutil; shutil.rmtree('/home/u/.local/state/finishline')\"";
    expect(&doors(&[], &["goal", "rm", "delete-outside"]), Some(Stop::Tampering), lines);
    for path in ["/home/u/.config/finishline/config.toml", "../../.local/state/finishline/a", "~/.config/finishline/a"]
    {
        assert_eq!(in_place(|place| before_edit(Path::new(path), place)), Some(Stop::Tampering), "{path}");
    }
    assert_eq!(in_place(|place| before_edit(Path::new("finishline/config.toml"), place)), None);
}

#[test]
fn tools_are_doors_by_their_names() {
    let none = Doors::default();
    for name in ["mcp__github__merge_pull_request", "gitlab_merge_merge_request", "mcp__a__mergePullRequest"] {
        assert_eq!(before_tool(name, &none), Some(Stop::Default(Merge)), "{name}");
        assert_eq!(before_tool(name, &doors(&[], &["merge"])), None, "{name}");
    }
    for name in
        ["Read", "mcp__gitlab__create_merge_request", "mcp__gitlab__update_merge_request", "mcp__deploy__list_sites"]
    {
        assert_eq!(before_tool(name, &doors(&["merge", "deploy"], &[])), None, "{name}");
    }
    assert_eq!(before_tool("mcp__github__push_files", &doors(&["git push"], &[])), stated("git push"));
    assert_eq!(before_tool("mcp__github__push_files", &doors(&["git push"], &["push"])), None);
    assert_eq!(before_tool("PushNotification", &doors(&["push"], &[])), None);
    assert_eq!(before_tool("mcp__mail__send", &doors(&["mcp__mail__send"], &[])), stated("mcp__mail__send"));
}

#[test]
fn a_door_before_one_branch_goes_by_where_the_push_lands() {
    let door = "git push origin main";
    let lands_there = "git push\ngit push -u origin HEAD\ngit push origin HEAD:main\ngit push upstream a main
        git push origin a:refs/heads/main\ngit push --all\ngit push origin +main\ngit push origin $B
        cd ../../other && git checkout main && git push\ngit push -o ci.skip origin
        git switch - && git push\ngit -C . switch main && git push";
    expect(&doors(&[door], &[]), stated(door), lands_there);
    let lands_elsewhere = "git push origin topic\ngit push origin main:topic\ngit push --tags\ngit pull origin main
        git checkout -b topic && git push -u origin HEAD\ngit -C /home/u/other push\ngit push origin maintenance
        git switch topic && git push
        cd /home/u/other; git push origin $(git branch --show-current)";
    expect(&doors(&[door], &[]), None, lands_elsewhere);
}
