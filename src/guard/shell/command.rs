//! One simple command of a line, with what surrounds it.

/// What the shell does with a command's result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Then {
    /// Nothing follows.
    #[default]
    End,
    /// `;` or a new line.
    Next,
    And,
    Or,
    Pipe,
    Background,
    /// It is the condition of an `if` or a loop.
    Branch,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    /// Unquoted and unwrapped. An expansion whose value is unknown stands as written. Empty for a bare
    /// assignment or redirection.
    pub words: Vec<String>,
    /// The words as each wrapper saw them, outermost first.
    pub wrappers: Vec<Vec<String>>,
    /// `NAME=value`, and git's `-c` settings.
    pub settings: Vec<String>,
    /// Where it runs, from the line's own folder.
    pub folder: String,
    /// Files that output is redirected to.
    pub writes: Vec<String>,
    /// Files that input is redirected from.
    pub reads: Vec<String>,
    /// A here-document or here-string.
    pub input: Option<String>,
    pub hides_stdout: bool,
    pub hides_stderr: bool,
    /// Its input is the output of the command before it.
    pub piped: bool,
    /// It stands in `$(…)`.
    pub substituted: bool,
    /// It stands after `!`.
    pub negated: bool,
    /// The number of `if` and `case` bodies around it.
    pub branches: usize,
    /// It stands in the body of a function.
    pub in_function: bool,
    /// Its words depend on more than the line: a variable, a glob, another command's output.
    pub dynamic: bool,
    /// The program is the project's or a package's, so its name promises nothing.
    pub foreign: bool,
    pub then: Then,
}

impl Command {
    pub fn of(words: Vec<String>) -> Self {
        Self { words, ..Self::default() }
    }

    /// The program, without its folder.
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |program| base_name(program))
    }

    /// The name, if the program is one of the system's.
    pub fn system_name(&self) -> Option<&str> {
        (!self.foreign).then(|| self.name())
    }

    pub fn args(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The arguments that are not options. Values of options are among them.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.args().iter().map(String::as_str).filter(|word| !word.starts_with(['-', '+']))
    }

    /// The arguments that are neither options nor the values of those in `valued`.
    pub fn operands_besides(&self, valued: &str) -> Vec<&str> {
        let mut found = Vec::new();
        let mut args = self.args().iter().map(String::as_str);
        while let Some(word) = args.next() {
            match word {
                "--" => found.extend(args.by_ref()),
                _ if among(word, valued) => drop(args.next()),
                _ if word.starts_with('-') => {}
                _ => found.push(word),
            }
        }
        found
    }

    /// Whether one of these options is given, also as `--name=value` or in a cluster such as `-rf`.
    pub fn has(&self, options: &str) -> bool {
        let is = |word: &str, option: &str| match option.as_bytes() {
            [b'-', letter] if is_cluster(word) => word.as_bytes().contains(letter),
            _ => word.strip_prefix(option).is_some_and(|rest| rest.is_empty() || rest.starts_with('=')),
        };
        self.args().iter().any(|word| options.split(' ').any(|option| is(word, option)))
    }

    /// The word after one of these options.
    pub fn value_of(&self, options: &str) -> Option<&str> {
        self.words.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
            Some((option, value)) if among(option, options) => Some(value),
            _ => self.words.get(at + 1).filter(|_| among(word, options)).map(String::as_str),
        })
    }

    /// Whether the words begin with `start`, whatever options come between. The options of `start`
    /// may stand anywhere.
    pub fn starts_with<'a>(&self, start: impl IntoIterator<Item = &'a str>) -> bool {
        let mut start = start.into_iter();
        if start.next().map(base_name) != Some(self.name()) {
            return false;
        }
        let (options, operands): (Vec<_>, Vec<_>) = start.partition(|word| word.starts_with('-'));
        let has = |option: &str| {
            self.has(option) || is_cluster(option) && option[1..].chars().all(|letter| self.has(&format!("-{letter}")))
        };
        let mut wanted = operands.into_iter().peekable();
        let mut may_be_value = false;
        for word in self.args() {
            let is_option = word.starts_with(['-', '+']);
            if wanted.next_if(|wanted| wanted == word).is_none() && !is_option && !may_be_value {
                break;
            }
            may_be_value = word.starts_with('-') && !word.contains('=');
        }
        wanted.peek().is_none() && options.into_iter().all(has)
    }

    /// Whether it begins with one of the starts in a list such as `npm publish, cargo publish`.
    pub fn is_any(&self, starts: &str) -> bool {
        starts.split(", ").any(|start| self.starts_with(start.split(' ')))
    }

    /// The file that it hands to an interpreter, or that it runs by its path.
    pub fn script(&self) -> Option<&str> {
        if self.is_interpreter() || among(self.name(), "source .") {
            let file = self.operands_besides("-o -W -X -r --require --import --loader").into_iter().next();
            return file.filter(|_| self.inline_code().is_none());
        }
        self.words.first().map(String::as_str).filter(|program| program.contains('/'))
    }

    pub fn is_shell(&self) -> bool {
        among(self.name(), "sh bash zsh dash ksh ash fish")
    }

    pub fn is_python(&self) -> bool {
        among(self.name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), "python pypy py")
    }

    pub fn is_interpreter(&self) -> bool {
        self.is_shell() || self.is_python() || among(self.name(), "node nodejs tsx ts-node bun deno ruby perl php")
    }

    /// The program that an interpreter other than a shell is given as text.
    pub fn inline_code(&self) -> Option<&str> {
        let options = if self.is_python() { "-c" } else { "-e -E -p --eval --print" };
        let from_input = || self.input.as_deref().filter(|_| self.operands().next().is_none());
        self.value_of(options).or_else(from_input).filter(|_| self.is_interpreter() && !self.is_shell())
    }
}

fn is_cluster(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|rest| rest.len() <= 5 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `word` is in a list of words with a space between each two.
pub fn among(word: &str, list: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|entry| entry == word)
}

/// `path` as seen from where `folder` is relative to.
pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$']) { path.to_owned() } else { format!("{folder}/{path}") }
}
