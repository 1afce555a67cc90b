//! Which commands and tools take which action.

use crate::contract::DoorKind::{self, *};
use crate::guard::shell::{Command, TASK_RUNNERS, among, base_name};
use crate::guard::words_of;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Action {
    pub kind: DoorKind,
    /// Whether it is a door without being stated.
    pub is_default: bool,
}

impl Action {
    pub fn of(kind: DoorKind) -> Self {
        Self::when(kind, true)
    }

    fn when(kind: DoorKind, irreversible: bool) -> Self {
        Self { kind, is_default: irreversible && kind.is_default() }
    }

    /// Whether a stated door of this kind stops it.
    pub fn is(self, kind: DoorKind) -> bool {
        self.kind == kind || (self.kind, kind) == (ForcePush, Push)
    }
}

/// When a listed command is a door without being stated.
enum When {
    Always,
    Never,
    /// It goes to production unless told otherwise.
    NoStageNamed,
    ProductionNamed,
}

/// The first row that holds a command decides.
const COMMANDS: &[(DoorKind, When, &str)] = &[
    (Commit, When::Never, "git commit, git cherry-pick, git revert, git am, jj commit, hg commit, svn commit"),
    (Push, When::Never, "git subtree push, git send-pack, jj git push, hg push, gt submit"),
    (Merge, When::Always, "gh pr merge, glab mr merge, glab mr accept, hub merge, tea pr merge, gt merge"),
    (Merge, When::Never, "git merge"),
    (OpenPullRequest, When::Never, "gh pr create, gh pr new, glab mr create, hub pull-request, az repos pr create"),
    (
        Publish,
        When::Always,
        "npm publish, npm unpublish, pnpm publish, yarn publish, yarn npm publish, bun publish, deno publish, \
        jsr publish, lerna publish, changeset publish, semantic-release, release-it, vsce publish, cargo publish, \
        cargo yank, cargo release --execute, twine upload, uv publish, poetry publish, hatch publish, flit publish, \
        pdm publish, maturin publish, gem push, gem yank, mvn deploy, mvnw deploy, mvn clean deploy, mvnw clean deploy, \
        mvn release:perform, gradle publish, gradlew publish, dotnet nuget push, nuget push, mix hex.publish, \
        dart pub publish, flutter pub publish, pod trunk push, docker push, docker image push, docker buildx --push, \
        podman push, helm push, gh release create, glab release create",
    ),
    (
        Destroy,
        When::Always,
        "terraform destroy, terraform apply -destroy, tofu destroy, tofu apply -destroy, terragrunt destroy, \
        terragrunt run-all destroy, pulumi destroy, pulumi down, cdk destroy, sam delete, serverless remove, sls remove, \
        sst remove, helm uninstall, helm delete, eksctl delete, aws s3 rb, aws s3 rm --recursive, gsutil rb, \
        gsutil rm -r, gcloud storage rm -r, fly destroy, fly apps destroy, flyctl destroy, flyctl apps destroy, \
        heroku apps:destroy, heroku pg:reset, wrangler delete, vercel remove, vercel rm, gh repo delete",
    ),
    (Destroy, When::ProductionNamed, "dropdb, mysqladmin drop, rails db:drop, prisma migrate reset"),
    (
        Deploy,
        When::NoStageNamed,
        "fly deploy, flyctl deploy, firebase deploy, wrangler deploy, wrangler publish, wrangler pages deploy, \
        gcloud app deploy, gcloud run deploy, gcloud functions deploy, kamal deploy, railway up, eb deploy, azd up, \
        azd deploy, terraform apply, tofu apply, terragrunt apply, pulumi up, vercel promote",
    ),
    (
        Deploy,
        When::ProductionNamed,
        "vercel deploy, netlify deploy, serverless deploy, sls deploy, sst deploy, cdk deploy, sam deploy, \
        aws cloudformation deploy, aws ecs update-service, aws lambda update-function-code, kubectl apply, \
        kubectl set image, kubectl rollout restart, helm install, helm upgrade, docker stack deploy, ansible-playbook",
    ),
];

pub fn of_command(command: &Command) -> Option<Action> {
    if command.is_any("git push") {
        return Some(push(command));
    }
    const HARMLESS: &str = "git cherry-pick -n, git revert -n, git cherry-pick --no-commit, git revert --no-commit, \
        gh pr merge --disable-auto";
    if command.name() == "git" && command.has("--abort --quit") || command.is_any(HARMLESS) {
        return None;
    }
    let names = |stages: &str| {
        let words = command.words.iter().chain(&command.settings).chain([&command.folder]);
        words.flat_map(|word| words_of(word)).any(|word| among(&word, stages))
    };
    let production = || names("prod production prd");
    if let Some((kind, when, _)) = COMMANDS.iter().find(|(_, _, starts)| command.is_any(starts)) {
        let irreversible = match when {
            When::Always => true,
            When::Never => false,
            When::NoStageNamed => production() || !names("staging dev development preview test qa sandbox local"),
            When::ProductionNamed => production(),
        };
        return Some(Action::when(*kind, irreversible));
    }
    let mut operands = command.operands();
    match command.name() {
        "vercel"
            if command.has("--prod") && !command.is_any("vercel build, vercel ls, vercel list")
                || operands.next().is_none() =>
        {
            Some(Action::when(Deploy, production()))
        }
        "kubectl" if command.is_any("kubectl delete") => {
            let passing = |word: &str| among(word.split('/').next().unwrap_or(word), "pod pods po job jobs");
            Some(Action::when(Destroy, !operands.any(passing) || production()))
        }
        "aws" | "gcloud" | "az" | "doctl" => {
            let deletes = |word: &str| among(word.split('-').next().unwrap_or(word), "delete terminate");
            operands
                .any(|word| deletes(word) && !among(word, "delete-message delete-item"))
                .then_some(Action::of(Destroy))
        }
        "psql" | "mysql" => {
            let mut sql = command.args().iter().chain(&command.input).map(|text| text.to_lowercase());
            sql.any(|sql| sql.contains("drop database") || sql.contains("drop table"))
                .then(|| Action::when(Destroy, production()))
        }
        "gh" | "curl" => request(command),
        _ => match task_verb(command)?.as_str() {
            "deploy" => Some(Action::when(Deploy, production())),
            _ => Some(Action::of(Publish)),
        },
    }
}

fn push(command: &Command) -> Action {
    let rewrites = |word: &String| word.starts_with(['+', ':']) && word.len() > 1;
    if command.has("-f --force --force-with-lease --mirror -d --delete --prune") || command.args().iter().any(rewrites)
    {
        return Action::of(ForcePush);
    }
    Action::of(Push)
}

/// A call of a code host's API.
fn request(command: &Command) -> Option<Action> {
    let method =
        command.value_of("-X --request --method").or(command.args().iter().find_map(|word| word.strip_prefix("-X")));
    let sends = method.map_or(command.has("-f -F --field --raw-field -d --data --json"), |method| {
        !method.eq_ignore_ascii_case("GET")
    });
    let is_api = command.name() == "curl" || command.is_any("gh api");
    command.operands().filter(|_| sends && is_api).find_map(|word| {
        let is_request = word.contains("/pulls/") || word.contains("/merge_requests/");
        match base_name(word) {
            _ if word.contains("mergePullRequest(") => Some(Action::of(Merge)),
            "merge" if is_request => Some(Action::of(Merge)),
            "pulls" | "merge_requests" => Some(Action::of(OpenPullRequest)),
            _ => None,
        }
    })
}

/// `deploy` or `publish`, where a task or script is named so, as in `npm run deploy:prod`.
fn task_verb(command: &Command) -> Option<String> {
    let tasks = match command.name() {
        "make" | "gmake" | "cap" => command.operands_besides("-C -f"),
        name if among(name, TASK_RUNNERS) => {
            let operands = command.operands_besides("-C --prefix --filter -w --workspace --cwd").into_iter();
            operands.filter(|word| !among(word, "run run-script")).take(1).collect()
        }
        _ => vec![base_name(command.script()?)],
    };
    tasks.into_iter().filter(|task| !task.contains('=')).find_map(|task| {
        let words = words_of(task);
        let rehearses = words.iter().any(|word| among(word, "test tests spec check lint dry local"));
        words.into_iter().find(|word| among(word, "deploy publish") && !rehearses)
    })
}

pub fn is_dry_run(command: &Command) -> bool {
    let mut previous = "";
    let says_so = command.args().iter().any(|word| {
        let is_value = among(std::mem::replace(&mut previous, word), "-m -am --message --title --body");
        !is_value
            && among(word, "--dry-run --dryrun --dry-run=true --dry-run=client --dry-run=server --preview-only --help")
    });
    says_so
        || command.args().last().is_some_and(|word| word == "-h") && !command.has("-m")
        || command.is_any("git push -n, git clean -n, cargo publish -n, make -n, ansible-playbook --check")
}

/// The action of a tool such as `mcp__github__merge_pull_request`, from its name alone.
pub fn of_tool(name: &str) -> Option<Action> {
    let words = words_of(name.rsplit("__").next().unwrap_or(name));
    let has = |list: &str| words.iter().any(|word| among(word, list));
    let is_request = has("pr mr") || has("pull merge") && has("request");
    let merges = words.iter().filter(|word| *word == "merge").count() > usize::from(has("request") && !has("pull"));
    let action = match () {
        () if has("get list search read view show status check comment review logs notification disable") => {
            return None;
        }
        () if is_request && (merges || has("accept")) => Action::of(Merge),
        () if is_request && has("create open") => Action::of(OpenPullRequest),
        () if has("git branch") && merges => Action::when(Merge, false),
        () if has("push") && has("force") => Action::of(ForcePush),
        () if has("push") && (has("git files branch") || words.len() == 1)
            || name.ends_with("create_or_update_file") =>
        {
            Action::of(Push)
        }
        () if has("commit") && (has("git create") || words.len() == 1) => Action::of(Commit),
        () if has("publish") && has("package crate npm release") || has("create") && has("release") => {
            Action::of(Publish)
        }
        () if has("deploy") || has("create") && has("deployment") => Action::when(Deploy, has("prod production")),
        () if has("delete destroy terminate drop")
            && has("repository repo cluster database bucket stack instance instances namespace") =>
        {
            Action::of(Destroy)
        }
        () => return None,
    };
    Some(action)
}
