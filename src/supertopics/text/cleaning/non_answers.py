"""Stock answers that say nothing, such as "no comment", in each language that can be detected.

The wordings are model-written. They belong to the text rules: raise their version to change one.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np
import regex

from supertopics.core.arrays import Array

# A line for each language: nothing, no comment, I don't know, not applicable, no answer.
_WORDINGS = """
    af: niks, geen, geen kommentaar, ek weet nie, weet nie, nie van toepassing nie
    am: ምንም, የለም, ምንም የለም, አስተያየት የለኝም, አላውቅም
    ar: لا شيء, لاشيء, لا يوجد, لايوجد, لا تعليق, بدون تعليق, لا أعرف, لا أعلم, لا أدري, لا ينطبق
    az: heç nə, yoxdur, şərh yoxdur, şərhsiz, bilmirəm, fikrim yoxdur
    be: нічога, няма, без каментароў, без каментарыяў, не ведаю
    bg: нищо, няма, нямам, без коментар, нямам коментар, не знам, не е приложимо
    bn: কিছু না, কিছুই না, নেই, মন্তব্য নেই, কোন মন্তব্য নেই, কোনো মন্তব্য নেই, জানি না, প্রযোজ্য নয়
    ca: res, cap, sense comentaris, cap comentari, no ho sé, res a afegir, no escau
    cs: nic, žádné, bez komentáře, nevím, nic mě nenapadá, nemám připomínky, netýká se
    cy: dim, dim byd, dim sylw, dim sylwadau, ddim yn gwybod, amherthnasol
    da: intet, ingenting, ingen, ingen kommentar, ingen kommentarer, ved ikke, ikke relevant
    de: nichts, nix, keine, nein, gar nichts, kein kommentar, keine angabe, keine angaben, k a,
        weiß nicht, ich weiß nicht, keine ahnung, trifft nicht zu, entfällt, siehe oben,
        keine anmerkungen, mir fällt nichts ein, nichts hinzuzufügen
    el: τίποτα, κανένα, κανένα σχόλιο, ουδέν σχόλιο, χωρίς σχόλια, δεν ξέρω, δεν γνωρίζω, δεν απαντώ
    en: nothing, none, nil, no, nope, nothing really, nothing at all, no comment, no comments,
        n a, not applicable, don't know, i don't know, idk, not sure, no idea, no answer,
        no response, did not answer, not answered, prefer not to say, nothing to add, see above,
        as above, can't think of anything, not really, no suggestions
    es: nada, ninguno, ninguna, sin comentarios, sin comentario, ningún comentario, no sé, no lo sé,
        no aplica, no sabe no contesta, ns nc, nada que añadir, nada que agregar, sin respuesta
    et: mitte midagi, ei midagi, pole, puudub, kommentaarid puuduvad, ei tea, ei oska öelda
    eu: ezer ez, bat ere ez, iruzkinik ez, ez dakit, ez dut iritzirik
    fa: هیچ, هیچی, هیچ چیز, ندارم, نظری ندارم, بدون نظر, نمی دانم, نمیدانم, نمیدونم
    fi: ei mitään, ei mikään, ei kommentteja, ei kommentoitavaa, en tiedä, en osaa sanoa, eos
    fr: rien, aucun, aucune, néant, ras, r a s, rien à signaler, rien à ajouter, rien à dire,
        pas de commentaire, sans commentaire, aucun commentaire, je ne sais pas, ne sais pas, nsp,
        sans avis, sans objet, non concerné, pas de réponse
    ga: faic, tada, dada, rud ar bith, gan trácht, níl a fhios agam, ní bhaineann
    gl: ningún, ningunha, sen comentarios, non sei, non o sei, nada que engadir
    gu: કંઈ નહીં, કંઈ નથી, કશું નહીં, કોઈ ટિપ્પણી નથી, ખબર નથી, લાગુ પડતું નથી
    ha: babu, babu komai, ba komai, babu sharhi, ban sani ba
    he: כלום, שום דבר, אין, אין הערות, אין תגובה, לא יודע, לא יודעת, לא רלוונטי
    hi: कुछ नहीं, कुछ भी नहीं, कोई नहीं, कोई टिप्पणी नहीं, पता नहीं, मुझे नहीं पता, लागू नहीं,
        kuch nahi, pata nahi
    hr: ništa, nema, nemam, bez komentara, nemam komentara, ne znam, nije primjenjivo
    hu: semmi, semmit, nincs, nincs megjegyzés, nincs megjegyzésem, nem tudom, nincs válasz
    hy: ոչինչ, ոչ մի բան, չկա, մեկնաբանություն չունեմ, չգիտեմ
    id: tidak ada, tdk ada, tak ada, gak ada, ga ada, nggak ada, tidak ada komentar,
        tidak ada saran, tidak tahu, gak tau, tidak berlaku, tidak menjawab
    is: ekkert, ekki neitt, engar athugasemdir, engin athugasemd, veit ekki, á ekki við
    it: niente, nulla, nessuno, nessuna, nessun commento, non so, non lo so, non saprei,
        niente da aggiungere, nulla da segnalare, non applicabile, nessuna risposta
    ja: なし, 無し, ない, ないです, ありません, 特になし, 特に無し, 特にない, 特にないです,
        特にありません, とくになし, ノーコメント,
        わからない, 分からない, わかりません, 該当なし, 無回答
    ka: არაფერი, არ არის, არ მაქვს, უკომენტაროდ, კომენტარი არ მაქვს, არ ვიცი
    kk: ештеңе, жоқ, ештеңе жоқ, пікір жоқ, пікірім жоқ, білмеймін
    km: គ្មាន, មិនមាន, អត់មាន, គ្មានយោបល់, មិនដឹង, អត់ដឹង
    kn: ಏನೂ ಇಲ್ಲ, ಇಲ್ಲ, ಯಾವುದೂ ಇಲ್ಲ, ಗೊತ್ತಿಲ್ಲ, ಅನ್ವಯಿಸುವುದಿಲ್ಲ
    ko: 없음, 없다, 없어요, 없습니다, 딱히 없음, 특별히 없음, 특별히 없습니다, 의견 없음,
        노코멘트, 모름, 모르겠다, 모르겠습니다, 잘 모르겠습니다, 해당 없음, 무응답
    lo: ບໍ່ມີ, ບໍ່ມີຫຍັງ, ບໍ່ມີຄຳເຫັນ, ບໍ່ຮູ້
    lt: nieko, nėra, neturiu, be komentarų, komentarų neturiu, nežinau, netaikoma
    lv: nekas, neko, nav, nav komentāru, bez komentāriem, nezinu, grūti pateikt
    mk: ништо, нема, немам, без коментар, немам коментар, не знам
    ml: ഒന്നുമില്ല, ഇല്ല, അഭിപ്രായമില്ല, അറിയില്ല, ബാധകമല്ല
    mn: юу ч үгүй, юу ч байхгүй, байхгүй, санал байхгүй, мэдэхгүй
    mr: काही नाही, काहीही नाही, नाही, टिप्पणी नाही, माहित नाही, माहीत नाही, लागू नाही
    ms: tiada, takde, tiada apa apa, tiada komen, tiada cadangan, tak tahu, tidak berkenaan
    my: မရှိပါ, ဘာမှမရှိပါ, မှတ်ချက်မရှိပါ, မသိပါ, မသိဘူး
    ne: केही छैन, केहि छैन, छैन, कुनै टिप्पणी छैन, थाहा छैन, लागू हुँदैन
    nl: niets, niks, nee, geen commentaar, geen opmerkingen, geen idee, geen mening, weet niet,
        weet ik niet, ik weet het niet, nvt, n v t, niet van toepassing, zie boven
    no: ingen ting, ikke noe, nei, vet ikke, veit ikkje, ikke aktuelt
    pa: ਕੁਝ ਨਹੀਂ, ਕੁਝ ਵੀ ਨਹੀਂ, ਕੋਈ ਟਿੱਪਣੀ ਨਹੀਂ, ਪਤਾ ਨਹੀਂ, ਲਾਗੂ ਨਹੀਂ
    pl: brak, brak uwag, bez uwag, nie mam uwag, bez komentarza, brak komentarza, nie wiem,
        nie mam zdania, trudno powiedzieć, nie dotyczy, brak odpowiedzi
    pt: nenhum, nenhuma, sem comentários, nenhum comentário, não sei, nada a declarar,
        nada a acrescentar, não se aplica, sem resposta, sem opinião
    ro: nimic, niciunul, niciuna, nu am, fără comentarii, niciun comentariu, nu știu, nu este cazul
    ru: ничего, нет, без комментариев, нет комментариев, комментариев нет, не знаю,
        затрудняюсь ответить, нечего добавить, не применимо, нет ответа
    si: කිසිවක් නැත, නැත, නැහැ, මොකුත් නැහැ, අදහස් නැත, දන්නේ නැහැ, අදාළ නොවේ
    sk: nič, žiadne, bez komentára, nemám pripomienky, neviem, netýka sa
    sl: nimam, brez komentarja, nimam pripomb, brez pripomb, ne vem
    so: waxba, ma jiro, ma jirto, faallo ma leh, ma aqaan, ma garanayo
    sq: asgjë, asnjë, nuk ka, nuk kam, pa koment, asnjë koment, nuk e di
    sr: ништа, без коментара, немам коментара, nije primenljivo
    sv: inget, inga, nej, ingen kommentar, inga kommentarer, vet ej, vet inte, ej aktuellt,
        inget att tillägga, inga synpunkter
    sw: hakuna, hakuna kitu, sina maoni, hakuna maoni, sijui, haihusiki
    ta: இல்லை, ஒன்றுமில்லை, எதுவும் இல்லை, கருத்து இல்லை, தெரியாது, தெரியவில்லை, பொருந்தாது
    te: లేదు, ఏమీ లేదు, ఏమి లేదు, వ్యాఖ్యలు లేవు, తెలియదు, వర్తించదు
    th: ไม่มี, ไม่มีค่ะ, ไม่มีครับ, ไม่มีอะไร, ไม่มีความคิดเห็น, ไม่มีความเห็น, ไม่ทราบ, ไม่รู้, ไม่ระบุ
    tl: wala, wala po, wala naman, walang komento, walang masabi, hindi ko alam, ewan
    tr: yok, hiçbir şey, hiçbiri, yorum yok, yorumsuz, bilmiyorum, fikrim yok, cevap yok
    uk: нічого, немає, ні, без коментарів, немає коментарів, важко відповісти, нічого додати
    ur: کچھ نہیں, کچھ بھی نہیں, کوئی نہیں, کوئی تبصرہ نہیں, پتہ نہیں, معلوم نہیں
    vi: không, không có, không có gì, không ý kiến, không có ý kiến, không biết, không áp dụng
    yo: kò sí, kò sí nǹkan, kò sí nkankan, mi ò mọ̀, èmi kò mọ̀
    zh: 无, 無, 没有, 沒有, 没, 沒, 没什么, 沒什麼, 暂无, 暫無, 暂时没有, 暫時沒有, 无意见, 無意見,
        没意见, 沒意見, 没有意见, 沒有意見, 无可奉告, 不知道, 不清楚, 不适用, 不適用, 同上
    zu: lutho, akukho, akukho lutho, anginakuphawula, angazi
"""
_LONGEST = 40
_PAUSE = re.compile(r"[,，、،:]|\s[-–—]")
_NO_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
# People leave out the accents of these scripts. In others, a mark is a vowel.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{M}+|['’ʼ]")


def non_answers(passages: Iterable[str], answers: Array) -> Array:
    """(passages,) those of the `answers`, which number them, that say nothing else.

    Within a longer one, "No response." is a complaint.
    """
    says_more = np.array([not _is_stock(passage) for passage in passages], bool)
    return np.asarray(np.bincount(answers, says_more)[answers] == 0)


def opens_as_non_answer(passage: str) -> bool:
    """Whether it is one up to its first comma or dash."""
    return _is_stock(_PAUSE.split(passage, maxsplit=1)[0])


def _is_stock(text: str) -> bool:
    """Whatever its case, accents and punctuation."""
    return len(text) <= _LONGEST and _plain(text) in _wordings()


def _plain(text: str) -> str:
    letters = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return str(_NO_LETTER.sub(" ", letters.replace("ı", "i")).strip())


@cache
def _wordings() -> frozenset[str]:
    return frozenset(map(_plain, re.split(r",|\b[a-z]{2}:", _WORDINGS))) - {""}
