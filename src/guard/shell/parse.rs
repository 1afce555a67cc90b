//! A command line as a flat list of simple commands.

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use super::command::{Command, Then, among, join};
use super::{heredocs, wrappers};

/// How deep statements may nest, through inner shells too.
const MAX_DEPTH: usize = 120;
/// How many lines within the line are read, as for `sh -c`. Each costs a parse.
const MAX_INNER_LINES: usize = 64;
/// Longer values of variables count as unknown, so that `a=$a$a` cannot grow without bound.
const MAX_VALUE: usize = 4096;
/// In a run of syntax errors the grammar looks ahead to the end from every token, which takes quadratic time.
/// So it is fed in chunks, and the line ends when it has been read this often, beyond a few spare chunks.
const MAX_PASSES: usize = 16;
const SPARE_CHUNKS: usize = 2000;
const CHUNK: usize = 512;

#[derive(Debug, Default)]
pub struct Script {
    /// In the order in which they start, so a substitution comes before the command that holds it.
    pub commands: Vec<Command>,
    /// Some of the line was not understood, so there may be more to it.
    pub partial: bool,
}

pub fn parse(line: &str) -> Script {
    let mut reader = Reader::default();
    reader.line(&line.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    if let Some(last) = reader.script.commands.last_mut().filter(|last| last.then == Then::Next) {
        last.then = Then::End;
    }
    reader.script
}

#[derive(Default)]
struct Reader {
    script: Script,
    /// What the next command takes over from its surroundings.
    around: Command,
    variables: HashMap<String, String>,
    /// The bodies of the here-documents that the parser was spared.
    bodies: Vec<heredocs::Body>,
    depth: usize,
    inner_lines: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

impl Reader {
    fn line(&mut self, line: &str) {
        self.inner_lines += 1;
        let source = heredocs::lift(line, &mut self.bodies);
        let mut parser = Parser::new();
        let ready =
            self.inner_lines <= MAX_INNER_LINES && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let mut chunks_left = SPARE_CHUNKS + MAX_PASSES * source.len() / CHUNK;
        let mut read = |at: usize, _| {
            chunks_left = chunks_left.saturating_sub(1);
            source.as_bytes().get(at..source.len().min(at + CHUNK)).filter(|_| chunks_left > 0).unwrap_or_default()
        };
        match ready.then(|| parser.parse_with_options(&mut read, None, None)).flatten() {
            Some(tree) => {
                self.script.partial |= tree.root_node().has_error() || chunks_left == 0;
                self.statement(tree.root_node(), &source);
            }
            None => self.script.partial = true,
        }
    }

    fn statement(&mut self, node: Node, source: &str) {
        if self.depth >= MAX_DEPTH {
            self.script.partial = true;
            return;
        }
        self.depth += 1;
        match node.kind() {
            "command" | "declaration_command" | "unset_command" | "test_command" | "variable_assignment" => {
                self.simple(node, &[], source);
            }
            "redirected_statement" => self.redirected(node, &[], source),
            "list" | "pipeline" => self.chain(node, &[], source),
            "subshell" => self.within(|_| {}, |reader| reader.sequence(&children(node), source)),
            "command_substitution" | "process_substitution" => self.substitution(node, source),
            "negated_command" => {
                self.around.negated ^= true;
                self.sequence(&children(node), source);
                self.around.negated ^= true;
            }
            "function_definition" => {
                self.within(|around| around.in_function = true, |reader| reader.sequence(&children(node), source));
            }
            "case_item" => {
                self.within(|around| around.branches += 1, |reader| reader.sequence(&children(node), source))
            }
            "for_statement" => {
                node.child_by_field_name("variable").map(|name| self.variables.remove(text(name, source)));
                self.sequence(&children(node), source);
            }
            _ => self.sequence(&children(node), source),
        }
        self.depth -= 1;
    }

    /// Reads something whose surroundings, such as its folder, end with it.
    fn within(&mut self, enter: impl FnOnce(&mut Command), read: impl FnOnce(&mut Self)) {
        let (outer, first) = (self.around.clone(), self.script.commands.len());
        enter(&mut self.around);
        read(self);
        if let Some(last) = self.script.commands[first..].last_mut().filter(|last| last.then == Then::Next) {
            last.then = Then::End;
        }
        self.around = outer;
    }

    fn substitution(&mut self, node: Node, source: &str) {
        self.within(|around| around.substituted = true, |reader| reader.sequence(&children(node), source));
    }

    fn sequence(&mut self, nodes: &[Node], source: &str) {
        let (first, branches) = (self.script.commands.len(), self.around.branches);
        for &node in nodes {
            let then = match node.kind() {
                "&&" => Then::And,
                "||" => Then::Or,
                "|" | "|&" => Then::Pipe,
                "&" => Then::Background,
                "then" => Then::Branch,
                "do_group" if nodes[0].kind() == "while" || nodes[0].kind() == "until" => Then::Branch,
                _ if node.is_named() && node.kind() != "comment" => Then::Next,
                _ => continue,
            };
            let last = self.script.commands[first..].last_mut();
            if let Some(last) = last.filter(|last| last.then == Then::End || then != Then::Next) {
                last.then = then;
            }
            self.around.branches += usize::from(node.kind() == "then");
            if node.is_named() {
                self.statement(node, source);
            }
        }
        self.around.branches = branches;
    }

    /// Reads a list or pipeline. The grammar hangs the redirections of its last command on the whole.
    fn chain(&mut self, node: Node, redirects: &[Node], source: &str) {
        let mut parts = children(node);
        let Some(last) = parts.pop() else { return };
        // Lists nest to the left, as deep as they are long.
        parts.reverse();
        while let Some(list) = parts.pop_if(|part| part.kind() == "list") {
            parts.extend(children(list).into_iter().rev());
        }
        parts.reverse();
        self.sequence(&parts, source);
        self.with_redirects(last, redirects, source);
    }

    fn redirected(&mut self, node: Node, outer: &[Node], source: &str) {
        let body = node.child_by_field_name("body");
        let own = children(node).into_iter().filter(|child| Some(*child) != body);
        let redirects: Vec<_> = own.chain(outer.iter().copied()).collect();
        match body {
            Some(body) => self.with_redirects(body, &redirects, source),
            None => self.simple(node, outer, source),
        }
    }

    fn with_redirects(&mut self, node: Node, redirects: &[Node], source: &str) {
        self.depth += 1;
        match node.kind() {
            _ if redirects.is_empty() || self.depth >= MAX_DEPTH => self.statement(node, source),
            "command" => self.simple(node, redirects, source),
            "list" | "pipeline" => self.chain(node, redirects, source),
            "redirected_statement" => self.redirected(node, redirects, source),
            _ => {
                let mut around = self.around.clone();
                redirects.iter().for_each(|&redirect| self.part(redirect, &mut around, source));
                around.words.clear();
                self.within(|outer| *outer = around, |reader| reader.statement(node, source));
            }
        }
        self.depth -= 1;
    }

    fn simple(&mut self, node: Node, redirects: &[Node], source: &str) {
        let mut command = self.around.clone();
        let before = self.script.commands.last().filter(|last| last.then == Then::Pipe);
        command.piped = before.is_some();
        let piped_text = before.and_then(printed_text);
        let parts = if node.kind() == "variable_assignment" { vec![node] } else { children(node) };
        for &part in parts.iter().chain(redirects) {
            self.part(part, &mut command, source);
        }
        wrappers::unwrap(&mut command);
        self.remember(&command);
        if let Some(line) = wrappers::inner_line(&command, piped_text) {
            command.wrappers.push(std::mem::take(&mut command.words));
            command.input = None;
            return self.within(|around| *around = command, |reader| reader.line(&line));
        }
        if let Some(line) = wrappers::side_line(&command) {
            let enter = |around: &mut Command| (around.dynamic, around.in_function) = (true, true);
            self.within(enter, |reader| reader.line(&line));
        }
        self.script.commands.push(command);
    }

    /// Notes what a command leaves for those after it.
    fn remember(&mut self, command: &Command) {
        match command.name() {
            "cd" | "pushd" => {
                let unknown = if command.args().is_empty() { "~" } else { "$OLDPWD" };
                self.around.folder = join(&command.folder, command.operands().next().unwrap_or(unknown));
            }
            "popd" => self.around.folder = "$OLDPWD".into(),
            "" | "export" | "local" | "declare" | "readonly" => {
                for (name, value) in command.settings.iter().filter_map(|setting| setting.split_once('=')) {
                    match value.len() {
                        ..=MAX_VALUE => self.variables.insert(name.to_owned(), value.to_owned()),
                        _ => self.variables.remove(name),
                    };
                }
            }
            _ => {}
        }
    }

    /// Adds a word, assignment or redirection to the command.
    fn part(&mut self, node: Node, command: &mut Command, source: &str) {
        if self.depth >= MAX_DEPTH {
            self.script.partial = true;
            return;
        }
        self.depth += 1;
        match node.kind() {
            "comment" => {}
            "file_redirect" => self.redirect(node, command, source),
            "herestring_redirect" => {
                let word = children(node).pop().map(|word| self.word(word, command, source)).unwrap_or_default();
                command.input = Some(word);
            }
            "heredoc_redirect" | "subshell" => {
                self.script.partial = true;
                self.statement(node, source);
            }
            "variable_assignment" => {
                let setting = self.word(node, command, source);
                command.settings.push(setting);
            }
            "command_name" | "binary_expression" | "unary_expression" | "parenthesized_expression" => {
                children(node).into_iter().for_each(|child| self.part(child, command, source));
            }
            "simple_expansion" | "expansion" => {
                let value = self.word(node, command, source);
                match value.contains('$') {
                    true => command.words.push(value),
                    false => command.words.extend(value.split_whitespace().map(str::to_owned)),
                }
            }
            _ => {
                let word = self.word(node, command, source);
                command.words.push(word);
            }
        }
        self.depth -= 1;
    }

    fn redirect(&mut self, node: Node, command: &mut Command, source: &str) {
        let mut parts = children(node).into_iter().peekable();
        let descriptor = parts.next_if(|part| part.kind() == "file_descriptor").map(|part| text(part, source));
        let operator = parts.next().map_or("", |part| part.kind());
        let target = parts.next().map(|part| self.word(part, command, source)).unwrap_or_default();
        // The grammar takes the arguments after a redirection for more targets.
        parts.for_each(|part| self.part(part, command, source));
        if let Some(body) = heredocs::index(&target).and_then(|index| self.bodies.get(index)).cloned() {
            if body.expands && body.text.contains(['$', '`']) {
                command.dynamic = true;
                for line in heredocs::substitutions(&body.text) {
                    self.within(|around| around.substituted = true, |reader| reader.line(line));
                }
            }
            command.input = Some(body.text);
            return;
        }
        if operator.starts_with('<') {
            command.reads.extend((operator == "<" && target != "/dev/null").then_some(target));
            return;
        }
        let hidden = match target.as_str() {
            "1" if operator == ">&" => command.hides_stdout,
            "2" if operator == ">&" => command.hides_stderr,
            "/dev/stdout" | "/dev/stderr" | "/dev/tty" => false,
            "/dev/null" | "" => true,
            _ => {
                command.writes.push(target);
                true
            }
        };
        match descriptor {
            Some("2") => command.hides_stderr = hidden,
            None if operator.starts_with('&') => (command.hides_stdout, command.hides_stderr) = (hidden, hidden),
            None | Some("1") => command.hides_stdout = hidden,
            Some(_) => {}
        }
    }

    /// A word without its quotes, and with the variables that the line itself set.
    fn word(&mut self, node: Node, command: &mut Command, source: &str) -> String {
        let written = text(node, source);
        let inside = |open: usize| written.get(open..written.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "raw_string" => inside(1).to_owned(),
            "ansi_c_string" => inside(2).replace("\\n", "\n").replace("\\'", "'"),
            "\"" => String::new(),
            "string_content" => unescape(written, |c| "$`\"\\".contains(c)),
            "string" | "concatenation" | "variable_assignment" if self.depth < MAX_DEPTH => {
                self.depth += 1;
                let (mut word, mut end) = (String::new(), node.start_byte());
                for child in children(node) {
                    word += source.get(end..child.start_byte()).unwrap_or_default();
                    // The grammar counts the blanks before a quote or an expansion as part of it.
                    let own = text(child, source);
                    if child.kind() != "string_content" {
                        word += &own[..own.len() - own.trim_start().len()];
                    }
                    word += &self.word(child, command, source);
                    end = child.end_byte();
                }
                self.depth -= 1;
                word
            }
            _ if node.child_count() == 0 => {
                command.dynamic |= node.kind() == "word" && written.contains(['*', '?']);
                unescape(written, |_| true)
            }
            kind => {
                let name = written.trim_start().trim_start_matches(['$', '{']).trim_end_matches('}');
                let known = self.variables.get(name).filter(|_| among(kind, "simple_expansion expansion")).cloned();
                command.dynamic |= known.as_ref().is_none_or(|value| value.contains(['$', '`', '*']));
                known.unwrap_or_else(|| {
                    self.statement(node, source);
                    written.trim_start().to_owned()
                })
            }
        }
    }
}

fn unescape(written: &str, escapable: impl Fn(char) -> bool) -> String {
    let (mut word, mut chars) = (String::with_capacity(written.len()), written.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\n' || escapable(next))) {
            Some('\n') => {}
            escaped => word.push(escaped.unwrap_or(c)),
        }
    }
    word
}

/// What a command prints, where the line spells it out.
pub fn printed_text(command: &Command) -> Option<String> {
    match command.name() {
        "echo" | "printf" => {
            let words = command.args().iter().skip_while(|word| among(word, "-n -e %s %s\\n"));
            Some(words.map(String::as_str).collect::<Vec<_>>().join(" ").replace("\\n", "\n"))
        }
        "cat" => command.input.clone(),
        _ => None,
    }
}
