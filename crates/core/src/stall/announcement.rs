//! Tells an answer that announces a step from one that has finished, asks or waits.
//!
//! A note runs nothing, so these lists go further than those of `prose`, to which they add.

use crate::names::among;
use crate::prose::{self, after_opener, has_any, without};

const OPENERS: &str = "i'm about to|i'm now going to|i now need to|i still need to|i also need to|i should|i must|\
    time to|we will|vou|deixe me|voy a|déjame";
const FILLERS: &str = "excellent right well hmm wait yes agora ahora primeiro primero";
/// These only look, or start the work, so they are for now even where the sentence speaks to the user.
/// Spanish and Portuguese have no other verbs here, because too few of their ways to ask for consent are listed.
const FIRST_STEPS: &str = "check look read search find inspect examine investigate explore research analyze analyse \
    verify fetch scan grep debug diagnose trace dig start begin verificar revisar examinar investigar explorar buscar \
    pesquisar ler leer analisar analizar";
const ACTIONS: &str = "run rerun re execute test try retry write rewrite create make build rebuild add fix update edit \
    change modify patch apply implement refactor replace remove delete drop clean move rename copy install configure \
    set restart launch spawn open load download pull push commit merge deploy generate compile convert extract save \
    get take see list review compare use do proceed continue finish complete work switch revert restore solve resolve \
    collect gather draft put wire correct adjust kill recreate query validate confirm perform mark store log insert \
    print comment fill clone detect regenerate reinstall resume migrate import export format split register define";
/// Any other verb may follow "let me", or go with "now". These promise more words, or nothing at all.
const NO_ACTIONS: &str = "know be explain summarize summarise describe clarify recap answer wait await stop pause leave \
    keep stay remember note mention say tell stand hold skip avoid assume need have want end conclude hope admit \
    apologize report follow notify circle defer discuss hear monitor talk chat ask think guess sleep rest not never";
/// What is promised waits for something, or is for another time.
const CONDITIONS: &str = "once|unless|until|whenever|as soon as|later|tomorrow|tonight|soon|next time|from now on|\
    going forward|approval|approved|confirmation|confirmed|permission|consent|feel free|your go|your word|your signal|\
    your input|your feedback|your thoughts|your answer|your reply|sign off|green light|go ahead from|if that's|\
    if that is|get back|get to|the background|to monitor|my best|quando|cuando|assim que|en cuanto";
/// These set a condition too, unless the promise is plainly for now: "Now let me close it when the test ends".
const WEAK_CONDITIONS: &str = "if|when|after|subsequent|future|pending|background|monitoring|si|se você";
/// These hold a word of the conditions, and set none.
const NO_CONDITIONS: &str = "determine if|checking if|seeing if|find out if|confirm if|know if";
/// These make an offer, a denial or a habit of a promise, unless it is plainly for now.
const DOUBTS: &str = "not|no|never|don't|won't|can't|cannot|while|would|could|might|maybe|there|here|always|every|\
    automatically|daily|accordingly|periodically|ready|happy";
const THE_USER: &str = "you|your|you're|you'd|you'll|yours";
/// Anywhere in the last three paragraphs, these hand the turn to the user.
const HANDOVERS: &str = "please|waiting for|awaiting|your approval|your call|tell me|send me|give me|por favor|\
    me diga|dime|avísame|请|告诉我|发给我|等待|是否需要|如果你|如果您";
/// These hold a word of the handovers, and hand nothing over.
const NO_HANDOVERS: &str = "请求|申请|邀请|请稍等|请稍候|give me a moment|give me a sec|give me a minute|\
    me check if you|me see if you";
/// A sentence that starts with one of these hands it over too: "Reply yes, and I'll delete it".
const REQUESTS: &str = "confirm approve reply respond answer say tell send type paste share choose pick";
/// As a sentence of its own, each of these promises the next step.
const MOMENTS: &str = "on it|i'm on it|one moment|one sec|one second|just a moment|just a sec|give me a moment|\
    give me a sec|give me a second|give me a minute|稍等|请稍等|请稍候";
/// A sentence with one of these is a statement: "Running it now works".
const FINITE_VERBS: &str = "is|are|was|were|has|have|should|will|can|works|passes|fails|succeeds|gives|shows|returns|\
    takes|uses|makes|means|requires|produces|worked|fixed|done|complete|completed|fine|good|correctly|successfully";

const CHINESE_FILLERS: &str = "同时|深入|仔细|直接|快速|并行|逐个|很好|我们|我|让|来|将|要|需要|继续|马上|立即|立刻|开始|去|重新|这就|就|\
    也|还|今天|同步|顺便|帮你|帮您|为你|为您|给你";
const CHINESE_ACTIONS: &str = "写|实现|阅读|研究|整理|抓取|克隆|生成|配置|设置|重启|下载|把|查|找|试|改|修|加|用|撰写|启动|排查|处理|提交|\
    推送|部署|构建|编译|清理|替换|调整|优化|打包|了解|调研";
const CHINESE_NO_ACTIONS: &str = "知道|总结|解释|说|等|想|休息|不|很|觉得|向|跟|问";
const CHINESE_CONDITIONS: &str = "如果|若|之后|稍后|后再|后我|后就|同意|批准|授权|回复|的话|你|您|吗|随时";
/// A clause that follows one of these waits for it.
const CHINESE_PREMISES: &str = "后|完|等|确认|就行|明天|下次|吧";
const CHINESE_DOUBTS: &str =
    "不|没|未|后|时|了|过|已|完成|通过|成功|失败|可以|可能|确认|正常|完毕|即可|应该|就能|显示为|吧";

pub fn announces(answer: &str) -> bool {
    if ends_in_code(answer) {
        return false;
    }
    let start = answer.rmatch_indices("\n\n").nth(2).map_or(0, |(at, _)| at);
    let end = prose::lowered_end(&answer[start..], 1000).replace("**", "");
    let line = end.lines().next_back().unwrap_or_default().trim_end_matches(['*', '_', ' ']);
    let sentence = prose::last_sentence(line.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '`'));
    let is_promise = promises(sentence) || promises_in_chinese(sentence);
    let has_question = line.contains(['?', '？'])
        || end.lines().any(|line| {
            line.trim_end_matches(|c: char| !c.is_alphanumeric() && !"?？".contains(c)).ends_with(['?', '？'])
        });
    // The last item of a plan, or a quotation, is no promise for now.
    let is_numbered = line.trim_start_matches(char::is_numeric).starts_with(['.', ')', '、']);
    let is_item = line.starts_with(['-', '•', '"', '“', '#']) || line.starts_with("* ") || is_numbered;

    // A heading for a step is as open as a colon.
    if line.ends_with([':', '：']) || line.starts_with("## step ") {
        // "It hangs when you save, waiting for a lock. Let me mend that:" only describes the fault.
        let is_for_user = has_any(line, "for you|for your|awaiting your|approval|confirmation|等待你|等待您|等待确认");
        let fault = if is_for_user { "when you" } else { "when you|waiting for|awaiting|等待" };
        let line = if is_promise { without(line, fault) } else { line.to_owned() };
        return !(hands_over(&line) || (has_question || is_numbered) && hands_over(&end));
    }
    // "Restart it. Then I'll look again" waits for the user.
    let follows_user = sentence.starts_with("then ") && !has_any(&end, "let me");
    if is_item || follows_user || has_question || hands_over(&end) || line.ends_with(['"', '”']) {
        return false;
    }
    // "我来做这件事。先读文件" leaves out its subject, which alone could be the user.
    let goes_on = (sentence.starts_with("先") || sentence.starts_with("首先"))
        && line.split(['。', '！']).any(promises_in_chinese)
        && promises_in_chinese(&format!("我{sentence}"));
    is_promise
        || goes_on
        || is_under_way(sentence, line.ends_with("...") || line.ends_with('…'))
        || MOMENTS.split('|').any(|moment| moment == sentence)
}

fn ends_in_code(answer: &str) -> bool {
    let is_fence = |line: &&str| line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
    let line = answer.lines().next_back().unwrap_or_default();
    answer.lines().filter(is_fence).count() % 2 == 1
        || line.starts_with(['\t', '>', '|'])
        || line.starts_with("    ")
        || line.matches('`').count() % 2 == 1
}

fn hands_over(text: &str) -> bool {
    let text = without(text, NO_HANDOVERS);
    let is_request =
        |sentence: &str| prose::words(sentence).find(|word| !is_filler(word)).is_some_and(|word| among(REQUESTS, word));
    has_any(&text, prose::HANDOVERS)
        || has_any(&text, HANDOVERS)
        || text.lines().flat_map(|line| line.split(". ")).any(is_request)
}

fn is_filler(word: &str) -> bool {
    among(prose::FILLERS, word) || among(FILLERS, word)
}

fn is_action(verb: &str) -> bool {
    among(FIRST_STEPS, verb) || among(ACTIONS, verb)
}

fn has_condition(clause: &str) -> bool {
    let clause = without(&without(clause, NO_CONDITIONS), prose::NO_CONDITIONS);
    has_any(&clause, CONDITIONS) || has_any(&clause, WEAK_CONDITIONS)
}

/// The sentence, and each end of it that does not hang on what comes before: "That failed, so I'll try the other one".
fn free_clauses(sentence: &str) -> Vec<&str> {
    let mut clauses = vec![sentence];
    for joint in [",", ";", ":", "—", "–", " - "] {
        for (at, _) in sentence.match_indices(joint) {
            let (before, clause) = (&sentence[..at], &sentence[at + joint.len()..]);
            // "Restart it, and I'll look again" waits for the user.
            let is_sequel = prose::words(clause).next().is_some_and(|word| among("and then", word));
            if !is_sequel && !has_condition(before) && !has_any(before, "you|your|otherwise") {
                clauses.push(clause);
            }
        }
    }
    clauses
}

/// "Now let me run it", or "I'll try the other one".
fn promises(sentence: &str) -> bool {
    free_clauses(sentence).into_iter().any(|clause| {
        let words = Vec::from_iter(prose::words(clause).skip_while(|word| is_filler(word))).join(" ");
        let Some(rest) = after_opener(&words, prose::OPENERS).or_else(|| after_opener(&words, OPENERS)) else {
            return false;
        };
        let rest = rest.strip_prefix("help you ").unwrap_or(rest);
        let Some(verb) = rest.split(' ').find(|word| !is_filler(word) || *word == "wait") else { return false };
        let (is_let_me, says_now) = (words.starts_with("let me"), has_any(&without(clause, "for now"), "now"));
        let is_plain = is_let_me && (says_now || among(FIRST_STEPS, verb)) && !has_any(rest, "you|your|again|back");
        if has_condition(rest) && (!is_plain || has_any(rest, CONDITIONS)) {
            return false;
        }
        if is_let_me || says_now {
            return !among(NO_ACTIONS, verb) || rest.starts_with("have a look");
        }
        // "I'll check your files" is for now, and "I'll use your names" need not be.
        let rest = without(rest, prose::NO_CONDITIONS);
        is_action(verb) && !has_any(&rest, DOUBTS) && (among(FIRST_STEPS, verb) || !has_any(&rest, THE_USER))
    })
}

/// "Now fixing the test", "Creating them now", or "Reading the log...".
fn is_under_way(sentence: &str, trails_off: bool) -> bool {
    free_clauses(sentence).into_iter().any(|clause| {
        let mut words = prose::words(clause).skip_while(|word| is_filler(word) || *word == "i'm");
        let Some(stem) = words.next().and_then(|verb| verb.strip_suffix("ing")) else { return false };
        let undoubled = stem.strip_suffix(|_: char| true).unwrap_or(stem);
        let acts = is_action(stem) || is_action(undoubled) || is_action(&format!("{stem}e"));
        // With no object, "Working now" and "Running now" tell a state.
        let is_state = match stem {
            "work" => words.next() != Some("on"),
            "runn" => !words.next().is_some_and(|word| among("the it them tests", word)),
            _ => false,
        };
        let is_now = trails_off
            || has_any(clause, "now")
            || prose::words(sentence).next() == Some("next")
            || clause.trim_start().starts_with("i'm ") && !among("us see gett look tak mak", stem)
            || stem == "start" && clause == sentence;
        acts && is_now
            && !is_state
            && !has_condition(clause)
            && !has_any(clause, DOUBTS)
            && !has_any(clause, FINITE_VERBS)
    })
}

fn promises_in_chinese(sentence: &str) -> bool {
    let promises = |clause: &str| {
        let rest = prose::past(clause, &[prose::CHINESE_FILLERS, CHINESE_FILLERS]);
        let lead = &clause[..clause.len() - rest.len()];
        if has_any(lead, "让我|我来|我先|我去") && !lead.contains("我们") {
            return !rest.is_empty() && !CHINESE_NO_ACTIONS.split('|').any(|verb| rest.starts_with(verb));
        }
        let own_clause = if lead.contains('我') { rest.split('，').next().unwrap_or(rest) } else { rest };
        let mut actions = prose::CHINESE_ACTIONS.split('|').chain(CHINESE_ACTIONS.split('|'));
        has_any(lead, "我|现在|接下来|下面|开始|马上")
            && !has_any(&without(own_clause, "然后|最后|同时|了解|为了"), CHINESE_DOUBTS)
            && actions.any(|action| rest.starts_with(action))
    };
    // What follows "让我" may speak of the user's things.
    let (before, step) = sentence.split_once("让我").unwrap_or((sentence, ""));
    let plain = without(before, "帮你|帮您|为你|为您|给你|然后|最后") + &without(step, "你|您|然后|最后");
    // After another clause, a bare "我看看" often says what follows a step of the user's.
    let is_free = |(at, joint): (usize, &str)| {
        let clause = &sentence[at + joint.len()..];
        !has_any(&without(&sentence[..at], "完成了|完了|完整|完全"), CHINESE_PREMISES)
            && has_any(clause, "让我|现在|接下来|开始|我来|我先|我将")
            && promises(clause)
    };
    !has_any(&plain, CHINESE_CONDITIONS) && (promises(sentence) || sentence.match_indices(['，', '；']).any(is_free))
}
