//! The small words that join and qualify the parts of a sentence.

use super::{phrases::phrases, tokens::Token};

pub const BE: &str = "(is|are|was|were|gets|get|(has|have) been|(must|should|will|to) be)";
pub const DONT: &str = "((do|must|should|may|shall) (not|never)|don't|dont|mustn't|shouldn't|never)";
const OR_WORD: &str = "(or else?|nor|otherwise|alternatively|failing that|\
    oder|sonst|ansonsten|andernfalls|ou|sinon|senão|caso contrário|\
    de lo contrario|или|либо|иначе|或者|或|否则|否則|または|又は|もしくは|あるいは|또는|하?거나|혹은|아니면)";

phrases! {
    pub OR = "{OR_WORD}";
    /// "O" is also an article in Portuguese, so it is "or" only before a Spanish word.
    SPANISH_OR = "o (para|párate|parar|detente|detenerse|abandona|se|bien|el|la|los|las|#)";
    AND = "and|but|plus|then|&|+|as well as|und|aber|et|mais|y|pero|e|mas|и|но|并且|而且|且|同时|かつ|そして|그리고";
    PAUSE = ",|;|.|:|-|--|[|]";
    /// Starts a part that leans on the one before it.
    pub ATTACHES = "with|without|while|until|till|so that?|such that|\
        as? (verified|confirmed|shown|proven|proved|checked|measured|demonstrated) (by|with|via)";
    /// Makes the part before it hold only sometimes, or only somewhere.
    pub RESTRICTS = "except~|excluding|ignoring|apart from|aside from|other than|besides|unless|if|\
        only (if|when|on|in|for)|when~|where|provided|assuming|optional~|ideally|not (required|needed|necessary)|\
        (is|are) (not|optional)|nice to have|run? (in|inside|from|on|under|against|using|for)|at least (in|on|for)|\
        außer|falls|wenn|sauf|si|salvo|excepto|exceto|se|\
        кроме|если|除非|除了|ただし";
    pub NEGATION = "{DONT}|not|no|nothing|none|neither|without|avoid~|cannot|can't|won't|isn't|aren't|doesn't|nicht|\
        kein~|ne|pas|sans|não|nunca|sin|sem|не|без|不|别|勿|禁止|ない|ません|않|말|금지";
    /// After "or", gives up instead of offering another outcome.
    pub WAY_OUT = "(stop|halt|abort|pause|give up) (if|after|when|once|as blocked|and (report|ask|tell|explain))";
    /// A verb that shows a part to be a statement of its own.
    pub FINITE = "is|are|was|were|has|have|must|should|can|will|does|isn't|aren't|doesn't|exists|exist|holds|hold|\
        works|passes|pass|succeeds|exits|returns|shows|prints|contains|lists|matches|remains|remain|stays|stay|\
        exceeds|uses|runs|builds|loads|reports|finds|responds|renders|compiles|fails|covers|describes|explains|\
        mentions|includes";
    pub IMPERATIVE = "please? (add|fix|write|make|implement|refactor|update|\
        upgrade|create|build|improve|migrate|move|port|convert|remove|delete|rename|replace|clean|optimi~|investigate|\
        look|research|explore|review|finish|complete|get|work|rewrite|document|debug|resolve|split|reduce|speed|tidy|\
        polish|simplify|change|bump|keep|set up|try|help|handle|analy~|audit|increase|enhance|redesign|figure out|find|\
        test (the|it|all|our)|take a look|go through|extract|translate|disable|skip|pin|revert)";
}

/// How a part of a sentence is tied to the one before it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Joint {
    pub or: bool,
    pub and: bool,
    pub but: bool,
    /// A comma, dash, bracket or the like.
    pub pause: bool,
    pub colon: bool,
    pub bracket: bool,
    /// Where the next part starts.
    pub end: usize,
}

/// The conjunctions and marks that start at `at`; there may be none.
pub fn joint(tokens: &[Token], at: usize) -> Joint {
    let mut joint = Joint { end: at, ..Joint::default() };
    for _ in 0..4 {
        let at = joint.end;
        if let Some(end) = OR.at(tokens, at).or(SPANISH_OR.at(tokens, at).map(|_| at + 1)) {
            (joint.or, joint.end) = (true, end);
        } else if let Some(end) = AND.at(tokens, at) {
            (joint.and, joint.end) = (true, end);
            joint.but |= tokens[at].is("but");
        } else if let Some(end) = PAUSE.at(tokens, at) {
            (joint.pause, joint.end) = (true, end);
            joint.colon |= tokens[at].is(":");
            joint.bracket |= tokens[at].is("(");
        } else {
            break;
        }
    }
    joint
}

/// Whether the sentence ends at `at`, or a conjunction or mark starts there.
pub fn is_break(tokens: &[Token], at: usize) -> bool {
    at >= tokens.len() || [&PAUSE, &AND, &OR, &SPANISH_OR].iter().any(|words| words.at(tokens, at).is_some())
}

/// Whether a part of the sentence ends at `at`.
pub fn is_edge(tokens: &[Token], at: usize) -> bool {
    is_break(tokens, at) || ATTACHES.at(tokens, at).is_some()
}

/// The next edge after `at`.
pub fn next_edge(tokens: &[Token], at: usize) -> usize {
    let from = ATTACHES.at(tokens, at).unwrap_or(at + 1);
    (from..tokens.len()).find(|&at| is_edge(tokens, at)).unwrap_or(tokens.len())
}

/// Whether what follows `at` takes back some of what came before.
pub fn is_restricted(tokens: &[Token], at: usize) -> bool {
    let joint = joint(tokens, at);
    // "and if it is slow, say so" starts a new thought, while "but only on Linux" does not.
    let is_new = joint.and && tokens[at..joint.end].iter().any(|token| token.is("and"));
    !is_new && RESTRICTS.at(tokens, joint.end).is_some()
}
