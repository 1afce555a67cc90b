//! Numbers with units, as people write them.

use std::{collections::HashMap, sync::LazyLock};

use super::{
    phrases::{Phrases, phrases},
    tokens::{Kind, Token},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Turns,
    /// Words for a turn that programs use too: rounds, iterations, attempts.
    Rounds,
    Seconds(f64),
    Tokens,
    Dollars,
    OtherMoney,
}

phrases! {
    TURNS = "(agent|more|total|st|nd|rd|th)? (turns|turn)|max-turns|züge~|zug|tours|tour|turnos|turno|ход|хода|ходов|\
        ходах|ходами|轮次|轮|\
        輪|个? 回合|ターン|턴";
    ROUNDS = "rounds|round|iterations|iteration|failed? attempts|attempt|tries|loops|cycles|runde~|iterationen|\
        versuche~|durchläufe~|durchgänge~|essais|tentatives|rondas|iteraciones|intentos|rodadas|iterações|tentativas|\
        итерац~|\
        попыт~|раунд~|\
        次 (迭代|尝试)?|回|ラウンド|イテレーション|회|번|라운드";
    SECONDS = "seconds|second|secs|sec|s|sekunde~|seconde~|segundo~|секунд~|秒钟|秒|초";
    MINUTES = "minut~|mins|min|m|минут~|мин|分钟|分鐘|分間|分|분";
    HOURS = "hours|hour|hrs|hr|h|stunde~|std|heure~|hora|horas|час|часа|часов|ч|个? (小时|小時)|時間|시간";
    DAYS = "days|day|tag|tage|tagen|jour|jours|día|días|день|дня|дней|天|日間|일";
    TOKENS = "(of|de|个)? (tokens|token|jetons|токен~|令牌|トークン|토큰)";
    DOLLARS = "$|us$|usd|us? dollar~|bucks|dólar~|доллар~|美元|美金|ドル|달러";
    CENTS = "us? (cents|cent)|¢|美分";
    OTHER_MONEY = "€|£|¥|eur|euro|euros|gbp|pounds|yen|reais|руб~|евро|元|円|원";
    THOUSAND = "k|thousand|tausend|mille|mil|тыс~|千|천";
    TEN_THOUSAND = "万|萬|만";
    MILLION = "m|million~|mio|millón|millones|milhão|milhões|млн|миллион~|百万|백만";
    HALF = "half (an|a)?|une demi|media|meia|(eine|einer) halbe~|半";
    AND_A_HALF = "and a half|et demie|y media|e meia|个? 半|반";
}

/// Each language's words for one to ten, then for larger numbers.
const SMALL: [&str; 7] = [
    "one/a/an two three four five six seven eight nine ten",
    "eine/einer/einem zwei drei vier funf sechs sieben acht neun zehn",
    "un/une/d'une deux trois quatre cinq six sept huit neuf dix",
    "una dos tres cuatro cinco seis siete ocho nueve diez",
    "um/uma dois/duas tres quatro cinco seis sete oito nove dez",
    "один/одного два/двух три/трех четыре/четырех пять/пяти шесть/шести семь/семи восемь/восьми девять/девяти десять/десяти",
    "一/한 二/两/두 三/세 四 五 六 七 八 九 十",
];
const LARGE: [(&str, f64); 10] = [
    ("twelve/zwolf/douze/doce/doze", 12.0),
    ("fifteen/funfzehn/quinze/quince/пятнадцати", 15.0),
    ("twenty/zwanzig/vingt/veinte/vinte/двадцать/двадцати", 20.0),
    ("twenty-five", 25.0),
    ("thirty/dreißig/trente/treinta/trinta/тридцать/тридцати", 30.0),
    ("forty", 40.0),
    ("forty-five", 45.0),
    ("fifty", 50.0),
    ("sixty", 60.0),
    ("ninety", 90.0),
];

static SPELT: LazyLock<HashMap<&str, f64>> = LazyLock::new(|| {
    let small = SMALL.iter().flat_map(|language| language.split(' ').zip((1..=10).map(f64::from)));
    small.chain(LARGE).flat_map(|(spellings, value)| spellings.split('/').map(move |word| (word, value))).collect()
});

#[derive(Debug, Clone, Copy)]
pub struct Amount {
    pub number: f64,
    pub unit: Unit,
    pub end: usize,
}

pub fn unit(tokens: &[Token], at: usize) -> Option<(Unit, usize)> {
    let units: [(&Phrases, Unit); 9] = [
        (&TURNS, Unit::Turns),
        (&ROUNDS, Unit::Rounds),
        (&SECONDS, Unit::Seconds(1.0)),
        (&MINUTES, Unit::Seconds(60.0)),
        (&HOURS, Unit::Seconds(3600.0)),
        (&DAYS, Unit::Seconds(86_400.0)),
        (&TOKENS, Unit::Tokens),
        (&DOLLARS, Unit::Dollars),
        (&OTHER_MONEY, Unit::OtherMoney),
    ];
    units.into_iter().find_map(|(words, unit)| Some((unit, words.at(tokens, at)?)))
}

/// The amount at `at`. `named` is a unit that came first, as in "max turns: 20".
pub fn amount(tokens: &[Token], at: usize, named: Option<Unit>) -> Option<Amount> {
    let currency = [(&DOLLARS, Unit::Dollars), (&OTHER_MONEY, Unit::OtherMoney)]
        .into_iter()
        .find_map(|(words, unit)| Some((unit, words.at(tokens, at)?)));
    let at = currency.map_or(at, |(_, end)| end);
    let (number, end) = number(tokens, at)?;
    let (number, end) = AND_A_HALF.at(tokens, end).map_or((number, end), |end| (number + 0.5, end));
    if let Some(end) = CENTS.at(tokens, end) {
        return Some(Amount { number: number / 100.0, unit: Unit::Dollars, end });
    }
    let scales = [(&MILLION, 1e6), (&THOUSAND, 1e3), (&TEN_THOUSAND, 1e4)];
    let scaled = scales.into_iter().find_map(|(words, scale)| Some((number * scale, words.at(tokens, end)?)));
    let with_unit = |(number, end)| unit(tokens, end).map(|(unit, end)| Amount { number, unit, end });
    let without_unit = || {
        let (number, end) = scaled.unwrap_or((number, end));
        let unit = currency.map(|(unit, _)| unit).or(named).filter(|_| tokens[at].kind == Kind::Number)?;
        Some(Amount { number, unit, end })
    };
    // "1.5M" is minutes, unless tokens were named.
    let is_scaled = named == Some(Unit::Tokens) && scaled.is_some();
    let mut amount =
        scaled.and_then(with_unit).or_else(|| with_unit((number, end)).filter(|_| !is_scaled)).or_else(without_unit)?;
    // "An hour" is an amount, but "a token budget" and "a turn limit" are not.
    let is_article = ["a", "an"].contains(&tokens[at].key.as_str());
    if is_article && matches!(amount.unit, Unit::Turns | Unit::Rounds | Unit::Tokens) && scaled.is_none() {
        return None;
    }
    if let Some(end) = AND_A_HALF.at(tokens, amount.end).filter(|_| amount.seconds() > 0.0) {
        (amount.number, amount.end) = (amount.number + 0.5, end);
    }
    // Half of Europe writes 50.000 tokens; nobody counts tokens in thousandths.
    let has_three_decimals = tokens[at].key.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3);
    if amount.unit == Unit::Tokens && scaled.is_none() && has_three_decimals {
        amount.number *= 1e3;
    }
    Some(amount)
}

fn number(tokens: &[Token], at: usize) -> Option<(f64, usize)> {
    let token = tokens.get(at)?;
    if token.kind == Kind::Number {
        let is_group = |token: &&Token| token.kind == Kind::Number && token.key.len() == 3;
        let spaced: Vec<&str> = tokens[at + 1..].iter().take(3).take_while(is_group).map(|group| &*group.key).collect();
        return Some((digits(&(token.key.clone() + &spaced.concat()))?, at + 1 + spaced.len()));
    }
    if let Some(end) = HALF.at(tokens, at) {
        return Some((0.5, end));
    }
    // 二十五 is two tens and five.
    let value = |at: usize| tokens.get(at).and_then(|token| SPELT.get(&*token.key).copied());
    let ten = (at..at + 2).find(|&at| tokens.get(at).is_some_and(|token| token.is("十")));
    let Some(ten) = ten else { return Some((value(at)?, at + 1)) };
    let tens = if ten > at { value(at)? } else { 1.0 };
    let ones = value(ten + 1);
    Some((tens * 10.0 + ones.unwrap_or(0.0), ten + 1 + usize::from(ones.is_some())))
}

fn digits(text: &str) -> Option<f64> {
    let groups: Vec<&str> = text.split([',', '.']).collect();
    let are_thousands = groups[1..].iter().all(|group| group.len() == 3) && (groups.len() > 2 || text.contains(','));
    match (are_thousands, text.contains('.')) {
        (true, _) => groups.concat(),
        (false, true) => text.replace(',', ""),
        (false, false) => text.replace(',', "."),
    }
    .parse()
    .ok()
}

impl Amount {
    pub fn seconds(&self) -> f64 {
        if let Unit::Seconds(length) = self.unit { self.number * length } else { 0.0 }
    }
}
