//! The words that a bound may be made of, in nine languages. None of them can name a part of the product.

use super::{grammar::DONT, phrases::phrases};

const THE_RUN: &str = "(it|this|yourself|(the|this) (run|goal|task|work|effort|loop))";

phrases! {
    /// Speaks to the agent about its work.
    pub STOP = "stop (trying|and (report|ask|tell|summari~|explain) (me|back)? after)?|stopping|halt|quit|abort|\
        (terminate|exit|end|cancel) (after|at)|give up|giving up|bail out?|pause (after|at)|call it (quits|a day|off)|\
        (end|cancel|abandon|terminate) (the|this) (run|goal|task|attempt)|\
        (report|mark) (it|this|the goal)? as? (blocked|failed|incomplete)|wrap (it|things)? up|cut (it|this)? off|\
        budget|spend|spending|burn|timebox~|time-box~|time box|(time|turn|token|cost) (limit|cap)|cap {THE_RUN} at|\
        limit yourself|give yourself|\
        i (only|{DONT}) want to spend|you only? (have|get|(may|can) (use|take))|you've got|you are allowed|\
        (work|keep (going|working|trying)|try|iterate|continue) (on (it|this))? for (at most|up to|(no|not) (more|\
        longer) than)|{DONT} (spend|burn|work|(go|continue|keep going) (on? for|beyond|past|over|after))|\
        停止|停下来|停下|停|终止|中止|结束|放弃|预算|花费|最多 (花|跑|迭代)|时间限制|\
        終了|中断|打ち切 (り|る|って)|止め (る|て)|止ま (る|って)|やめ (る|て)|諦め (る|て)|ストップ|予算|制限時間|\
        중단|중지|종료|정지|멈춘다|멈춰|멈추|멈출 것|멈춤|멈춥니다|그만 (둔다|둬|두)?|포기|예산|제한 시간|\
        (넘기|넘|초과하) 지 (마|말 것|않는다)|\
        stopp~|abbrechen|abbruch|brich|aufhören|hör|höre|aufgeben|anhalten|beende|beenden|zeitlimit|schluss|\
        gib (auf|nach|nicht mehr als|höchstens|maximal)|ausgeben|arbeite|du hast|zeitbudget|token-budget|tokenbudget|\
        arrête|arrêter|arrêtez|arrêt|arrête-toi|arrêtez-vous|s'arrêter|t'arrêter|abandonne~|stoppe~|tu as|\
        ne? dépense~ (pas plus de)?|sans dépenser plus de|(n'y|ne) passe pas plus de?|\
        para (tras|después de|al cabo de|luego de|a (los|las)|al (llegar a|alcanzar)|cuando|após|depois de)|\
        parar|pare|párate|detente|detén|detener|detenerse|deténgase|abandona|ríndete|presupuesto|tienes|\
        (no|não)? gaste~ (más de|mais (de|que))?|gasta~|no (dediques|trabajes) más de|(sin|sem) gastar (más|mais) de|\
        interrompa|interromper|desista|encerre|orçamento|você tem|\
        останови|остановись|остановитесь|остановиться|остановка|стоп|прекрати~|прерви~|сдавайся|бюджет~|у тебя есть?|\
        (заверши|завершите|закончи) работу|работай|не? (потрат~|трать~)";
    /// Could as well limit something in the product.
    pub LIMIT = "max|maximum|max-turns|at most|at the most|tops|(no|not) (more|longer) than|up to|within|\
        in (under|less than|fewer than)|or (fewer|less)|limit|limited|cap|capped|ceiling|deadline|\
        (stay|staying|(keep|keeping) (it|this|the? total? (cost|costs|usage|token usage))) (under|below|within)|\
        {DONT} (exceed|use|take|run)|(not|without) (to exceed|exceeding)|without (spending|going over)|≤|<=|\
        最多|至多|最长|(不|不要|不得|不能|别) 超过|上限|以内|之内|限制|限时|最大|最長|まで|최대|이내|까지|제한|이하|\
        한도|\
        höchstens|maximal~|spätestens|nicht (mehr|länger) als|innerhalb|obergrenze|\
        au plus|pas plus de|sans dépasser|ne (dépasse|dépassez) pas|ne pas dépasser|limite|limite-toi|plafond|\
        no? máximo|máx|como mucho|tope|no más de|no (pases|superes|excedas|uses más de)|sin (superar|pasar|exceder)|\
        não mais (de|que)|até|não (ultrapasse|passe|exceda|use mais de)|sem (ultrapassar|passar|exceder)|\
        не (более|больше|дольше)|максимум|макс|лимит~|ограничение|не превыша~|уложись";
    /// Ends a bound that has no verb of its own: "or 5 rounds are used up".
    pub SPENT = "used up?|spent|consumed|elapse~|pass|passed|exhausted|reached|exceeded|(run|runs) out|\
        (go|goes|gone) by|are (done|over)|are up|is up|hit|(have been|were) made|\
        (you have|you've) (worked|run|been (working|running|at it))|用完|用尽|経過|vergangen|erreicht|verbraucht";
    pub FILLER = "after|at|in|for|of|on|a|an|the|this|it|to|is|are|have|has|been|you (may|can)?|you've|your|yourself|\
        we|use|using|take|try|run|give it|allow|(cost|costs|usage) (should|must)|until|set|keep|with|by|goal|task|\
        work|working|effort|total|overall|combined|hard|time|cost|api|wall-clock|wall clock|please|just|finish|\
        be done|do it|(in|of) api? (costs|usage)|\
        more than|longer than|over|above|under|about|around|roughly|=|/|as (blocked|failed|incomplete)|regardless|\
        either way|anyway|at the latest|no matter what|whichever (comes|is|happens|hits)? (first|sooner|earlier)|\
        if (not|needed|necessary)|still? not (done|met|finished|green|passing) yet?|\
        在|后|後|之后|以后|则|就|便|请|内|为|达到|到达|到|满|超过|超出|运行|执行|进行|尝试|使用|消耗|用|总共|总|共|即|\
        时|\
        费用|成本|时间|轮数|控制|完成|任务|工作|仍|仍然|还|自动|(未|未能|没|没有|无法|不能) (完成|达成|成功|通过|解决|\
        修好|搞定)|\
        で|に|は|を|が|と|たら|したら|しても|した (場合|時点)|経っ (たら|ても)|(超え|過ぎ|達し) (たら|ても|た 場合)|\
        する|します|して|ください|こと|とする|せよ|ただし|作業|(未達|無理|だめ|ダメ) なら|合計|コスト|費用|\
        (達成|完了|解決|成功)? (でき|し|終わら|通ら|直ら) (なければ|ない場合|なかったら)|\
        후|뒤|이후|에|에도|에서|안에|내에|이|가|을|를|은|는|로|으로|만|개|(지나|넘으|넘기|초과하|도달하|경과하) 면|\
        한다|하세요|해|해줘|줘|주세요|세요|하라|할 것|합니다|진행|사용|시도|작업|비용|총|경과|시|단|\
        안 (되면|끝나면)|실패하면|못 (하면|끝내면)|((달성|완료|해결|통과|성공) (하|되)|끝나|끝내) 지 (못하면|않으면)|\
        nach|ab|auf|aus|daran|von|ein|bitte|insgesamt|dann|ist|sind|zeit|kosten|verwende|nutze|\
        après|au bout de?|au|à|de|d'un|en|un|le|utilise|coût|durée|temps|\
        tras|después de|al cabo de|luego de|como|a (los|las)|al (llegar a|alcanzar)|lo sumo|con|usa|tiempo|coste|costo|\
        após|depois de|ao (atingir|chegar a)|em|um|com|custo|tempo|trabalho|trabajo|travail|arbeit|работы|после|\
        спустя|через|за|на|в|работу|используй|времени";
    /// Starts a case in which to stop.
    pub IF = "if|when|once|as soon as|wenn|falls|sobald|si|se|caso|если|когда|如果|若";
    /// May follow [`IF`]: the goal is unmet, or the amount is used up.
    pub UNMET = "it's|that|they|they're|you're|tests|still|yet|then|not|no|isn't|aren't|can't|cannot|doesn't|don't|\
        haven't|hasn't|get|gets|be|done|met|finish~|complete~|achieved|solved|fix~|green|passing|there|succeed~|\
        luck|happened|stuck|blocked|fail|fails|failing|red|unmet|unfinished|takes|taken|reach~|exceed~|hits|go|goes|\
        past|spend|usage|costs|\
        es|das|du|noch|immer|nicht|klappt|fertig|gelingt|geschafft|schaffst|grün|\
        ce|ça|tu|n'est|n'y|ne|pas|toujours|arrives|marche|fini|terminé|\
        lo|está|has|logras|consigues|terminas|funciona|listo|aún|todavía|\
        não|conseguir|terminar|funcionar|estiver|pronto|ainda|\
        не|получ~|выйдет|удастся|удалось|готово|справишься|успеешь";
    /// Counts only the turns or time without progress.
    pub STALLED = "(stuck|blocked|fail~|red) for";
    pub AFTER = "after|at|in|within|nach|après|au bout|tras|después|após|depois|en|em|после|через|спустя|за|后|後|\
        内|超过|で|以内|후|뒤|안에|내에";
    /// Among words that no table knows, these show that turns are counted in some other way.
    pub OTHER_COUNT = "for #|row|consecu~|straight|same|idle|progres~|chang~|improv~|nothing|without|every|each|per|\
        least|only|last|first|连续|进展|每|連続|進捗|進展|ごと|연속|진전|마다|ohne|hintereinander|folge|fortschritt|\
        pro|sans|suite|d'affilée|chaque|sin|sem|seguid~|cada|без|подряд|прогресс~|кажд~";
    /// What to do on stopping is no demand on the result.
    pub AFTERWORD = "(,|-)? (and|then|and then) (report|summari~|explain|\
        tell|say|let me know|list|ask|hand|describe|give|show|write (up|a summary))|,? even (if|when|though)|\
        with a _? (summary|report)|,? (并|然后) (汇报|报告|总结|说明|告诉)|して (報告|理由|状況)|\
        하고 (보고|요약|이유)|und berichte~|e informa|\
        y (reporta|resume|explica)|et (fais|explique|résume)|e (relate|explique|resuma)|\
        и (сообщи|напиши|расскажи|отчитайся)";
}
