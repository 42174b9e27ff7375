"""The default stop lists: packaged ones, less the words that carry meaning, plus fillers."""

import functools
from collections.abc import Iterable, Mapping

import sklearn
import stopwordsiso

from supertopics.text.cleaning.characters import clean
from supertopics.text.tokens.tokenizer import BREAK, JOINER, Tokenizer

_BARE_ALEF = str.maketrans("أإآ", "ااا")


def default_stop_words(tokenizer: Tokenizer) -> set[str]:
    """The stop words of the tokenizer's languages, spelt as it spells them."""
    languages = tokenizer.languages
    listed = {word for language in languages for word in common_words(language)}
    kept = judgement_words(languages) | _words(_CONTENT_WORDS, languages)
    return set(map(tokenizer.fold, listed)) - set(map(tokenizer.fold, kept))


def own_stop_words(entries: Iterable[str], tokenizer: Tokenizer) -> set[str]:
    """A user's list. An entry of several words, such as "best regards", stops that phrase."""
    stopped = set()
    for entry in map(clean, entries):
        words = [word for _, _, word in tokenizer.words(entry.replace(JOINER, " ")) if word]
        stopped |= {tokenizer.fold(entry), JOINER.join(words)}
    return stopped - {BREAK}


@functools.cache
def common_words(language: str) -> frozenset[str]:
    """A language's function words, before trimming; empty where no list is known."""
    # The English list of stopwords-iso has 1,300 entries, "computer" and "research" among them.
    if language == "en":
        packaged = sklearn.feature_extraction.text.ENGLISH_STOP_WORDS
    else:
        packaged = stopwordsiso.stopwords(language)
    words = set(packaged) | _words(_FILLERS, [language])
    if language == "ar":
        # The hamza is often left out, and "and" is written onto the next word.
        words |= {word.translate(_BARE_ALEF) for word in words}
        words |= {"و" + word for word in _words(_FILLERS, [language])}
    return frozenset(words)


def negations(languages: Iterable[str]) -> set[str]:
    """Words that turn the sense of the word beside them."""
    return _words(NEGATIONS, languages)


def judgement_words(languages: Iterable[str]) -> set[str]:
    """Words that praise, blame or negate, which no default may drop."""
    languages = list(languages)
    return negations(languages) | _words(JUDGEMENTS, languages)


def _words(table: Mapping[str, str], languages: Iterable[str]) -> set[str]:
    return {word for language in languages for word in table.get(language, "").split()}


# In the packaged lists, but they say what a text is about.
_CONTENT_WORDS = {
    "ar": """أب أخ اعادة اطار برس تحول حار حسب زيارة سنة سنوات شخصا صباح مساء عام عامة عدد عين عوض
        قوة لقاء للامم لوكالة مايو ايار مليار مليون نهاية يوم ايام الوقت وقف عدس""",
    "cs": """čas den dnes rok roce lidé člověk práce článek články hodně místo strana zprávy
        nový nová nové pomoc""",
    "da": "mand stor store lille ny nyt år",
    "de": """allgemeinen beispiel bekannt dasein ende ernst gott gross grosse grossen grosser
        grosses groß große großen großer großes hoch jahr jahre jahren kleine kleinen kleiner
        kleines kurz lang lange mann mensch menschen mittel morgen neue neuen offen ordnung recht
        rechte rechten rechter rechtes sache satt schluss startseite suche tag tage tagen tat teil
        tritt uhr wahr wissen zeit""",
    "en": """amount back bill bottom call cry describe detail due empty fill find fire found front
        full interest mill move name part show side system thick thin top""",
    "es": """acuerdo bajo breve cerca conocer cuenta deprisa despacio dia dias día días diferente
        diferentes ejemplo emplear empleo estado estados fin final general grandes horas largo
        lejos lugar mayor medio momento nueva nuevas nuevo nuevos pais parte pasado poder pronto
        raras sal tarde temprano tiempo total trabaja trabajamos trabajan trabajar trabajas trabajo
        usar uso valor verdad verdadera verdadero""",
    "fa": """کار سال روز مردم جدید بزرگ کوچک استفاده زمان وقت راه گروه شخص پول سریع راحت""",
    "fi": "uusi uuden uudet suuri suuret pieni vuosi vuoden aika apu asia ihmiset",
    "fr": """attendu bas clic début direct directe dos droite effet essai état exterieur force gens
        haut mince mine mot naturel naturelle nouveau nouveaux ouvert ouverte ouverts parole passé
        personnes pièce plein proche pur pure rare rares remarquable retour sein stop sujet tardive
        tente unique uniques valeur vif voie""",
    "hi": "घर वर्ग",
    "hu": "nagy nagyobb új újabb cikk cikkek ember emberek idő",
    "id": """bapak ibu besar kecil baru lama waktu tahun bulan hari minggu tempat kerja bekerja
        jumlah kasus pihak panjang tinggi jauh dekat penting jawaban pertanyaan masa rasa
        naik keadaan""",
    "it": """anni anno anticipo attesa caso citta città conclusione consiglio cortesia doppio favore
        fine forza futuro generale gente giorni giorno grande gruppo lontano lungo luogo mesi mezzo
        miliardi milioni momento mondo nome nuovi nuovo ore paese parte persone piedi pieno posto
        promesso registrazione scopo stati tempo titolo uomo vicino vita""",
    "ko": "사람 시간",
    "nl": "klaar missen recent vrij vroeg weg vol",
    "no": "folk tid verdi arbeid ny lang bruke stor",
    "pl": "daleko kierunku lat nowe roku sposób",
    "pt": """ano anos apoio área baixo caminho cedo comprido conhecido conselho corrente custa
        desligado dia direita dúvida estado exemplo fim final geral grande grandes grupo hora horas
        inicio iniciar ligado local longe lugar maior maioria menor meses mês momento nível noite
        nome nova novas novo novos número obra perto pessoas poder ponto pontos posição povo
        questão quieto relação sistema tarde tempo trabalhar trabalho usar valor verdade verdadeiro
        viagem""",
    "ro": "timp zi zile mare nou noua",
    "ru": """белый близко большой важная важное важные важный вернуться вечер взгляд вид вода война
        вопрос времени время главный глаз год года году голова голос город далекий далеко даром
        дверь дело день деньги долго дом дорога друг душа ждать жена женщина жизнь жить занят
        занята занято заняты земля книга комната конец лет лицо люди маленький мать машина место
        миллионов минута мир мира москва народ недалеко новый нога ночь окно ответить отец писать
        плечо пол получить правда процентов путь работа работать рано ребенок решить россия рука
        русский рядом свет сила слово случай советский старый стол сторона страна товарищ улица
        утро час часть человек""",
    "sv": """beslut dag dagar dagarna dagen enkel enkelt enkla hög höger högre högst lilla liten
        litet lätt lättare lättast långsam långsammare långsammast långsamt långt sent små stor
        stora stort större störst tidig tidigt viktig viktigare viktigast viktigt vänster""",
    "th": "ผล ส่ง เปิด วัน",
    "tr": "büyük küçük yeni zaman insan gün iş çabuk kaynak",
    "vi": """nhà người việc nước lớn nhỏ cao thấp nhanh lâu mới giờ ngày năm tháng ăn tin số sáng
        nặng dễ khó xa gần ngọt quả cây chuyện cơ nền răng""",
    "zh": "大 小 本地 当地 结果",
}


# Missing from the packaged lists.
_FILLERS = {
    "ar": """في من على إلى الى عن مع أن ان إن هو هي هذا هذه ذلك التي الذي ما قد كل بعد لكن كما هناك
        أنا انا جدا أيضا فقط لقد عند بين حتى""",
    "de": """bzw ca usw etc u.a evtl ggf inkl sowohl worauf wobei wodurch zudem deutlich laut
        sagen seien sei könnten müsste heißt hieß geben gebe lassen lässt liegt stehen bereits
        eigentlich halt eh ans aufs fürs ums vorm zumindest jeweils etwa eher fast hätte""",
    "en": """does did doing having shall ought just really quite actually basically simply lot lots
        said say says saying gets getting got gotten goes going gone went gonna wanna come comes
        came make makes making takes taking took taken let thing things way im ive youre theyre
        thats theirs ll ve oh ok okay yeah yes um uh hmm mr mrs ms e.g i.e a.m p.m vs maybe
        probably especially particularly certainly obviously able anybody everybody somebody
        unless whilst despite including regarding""",
    "es": "etc ud uds sr sra asimismo",
    "fr": "faire fais ça ca c d j l m n s t qu puis déjà vraiment voir",
    "hi": """मैं मुझे मेरा मेरी मेरे हम हमें हमारा हमारे तुम आपका आपके आपको हूं हूँ रही गई गए गयी दी लिया
        करके होगा होगी वाला वाली वो उन्होंने उसने मैंने इसलिए क्या क्यों अब""",
    "it": "po davvero veramente dell nell sull",
    "ja": "しまう おる くる 来る くれる もらう いただく 頂く ござる 思う とても 的 さん 様 ため",
    "ko": """은 는 이 가 을 를 에 의 도 수 것 거 더 좀 너무 정말 진짜 그냥 있는 있어요
        있습니다 합니다 했다 한다 하는 하고 했습니다 입니다 같아요""",
    "pt": "pra pro vc né etc",
    "ru": "очень весьма которую котором которым свое своё своих этих всех",
    "th": "ครับ ค่ะ คะ นะ ๆ ฯ ผม ฉัน ทำ ทำให้ นำ สำหรับ",
    "uk": "і й та в у на з із що це я ми ти він ще вже дуже а же ж би б по за чи теж також",
    "zh": """非常 比较 真是 真的 实在 觉得 感觉 已经 一下 一点 有点 一直 一定 应该 可能 还算 算
        挺 蛮 里 后来 这家 这种 那种 一家 一次 一天 两个 几个 前 想 知道 竟然 居然 其实 总体
        特别 相当 十分 這 這個 這些 這樣 這家 那個 個 們 我們 他們 你們 為 因為 與 於 對
        從 會 還 還是 還有 說 來 時 後 過 讓 嗎 麼 什麼 裡 並 將 給 該 雖然 已經 比較 覺得""",
}


# Negations, and words such as "too" that turn a sense likewise. They readily form phrases.
NEGATIONS = {
    "af": "nie geen nooit sonder",
    "ar": "لا لم لن ليس ليست غير عدم بدون دون مش ولا ولم وليس",
    "bg": "не няма никога без нито",
    "bn": "না নয় নেই নাই",
    "ca": "no mai sense cap tampoc",
    "cs": "ne není nejsou nikdy bez žádný žádná žádné",
    "da": "ikke ingen intet aldrig uden",
    "de": "nicht kein keine keinem keinen keiner keines nie niemals ohne kaum",
    "el": "δεν δε όχι οχι μη μην ποτέ ποτε χωρίς χωρις",
    "en": "not no never without too",
    "es": "no nunca sin ningún ninguna ninguno tampoco demasiado poco",
    "et": "ei pole mitte ilma",
    "eu": "ez gabe",
    "fa": "نه نیست نبود بدون هیچ هرگز غیر عدم ندارد نمی",
    "fi": "ei en et emme ette eivät ilman",
    "fr": "pas ne non jamais sans aucun aucune trop peu",
    "ga": "ní níl nach gan ná",
    "gl": "non nunca sen nin",
    "gu": "ન ના નથી નહીં નહિ નહી",
    "ha": "ba babu",
    "he": "לא אין בלי ללא",
    "hi": "नहीं नहिं नही न ना मत बिना",
    "hr": "ne nije nisu nisam nema nikad bez",
    "hu": "nem ne nincs nincsen sem soha nélkül",
    "hy": "ոչ չի չէ առանց",
    "id": "tidak tak bukan belum tanpa kurang jangan enggak terlalu",
    "it": "non no mai senza nessun nessuna nessuno troppo poco",
    "ja": "ない",
    "ko": "안 못 아니 아니다 않다 없다",
    "lt": "ne nėra be niekada",
    "lv": "ne nē nav bez nekad",
    "mr": "न नाही नये",
    "ms": "tidak tak bukan belum tanpa tiada kurang jangan terlalu",
    "nl": "niet geen nooit zonder",
    "no": "ikke ikkje ingen aldri uten",
    "pl": "nie nigdy bez żaden żadna żadne żadnych",
    "pt": "não nao nunca sem nem nenhum nenhuma pouco",
    "ro": "nu niciodată fără fara nici",
    "ru": "не нет ни никогда без нельзя никакой слишком",
    "sk": "nie nikdy bez žiadny žiadna žiadne",
    "sl": "ne ni nikoli brez",
    "so": "ma aan",
    "sv": "inte ej icke ingen inget inga aldrig utan",
    "sw": "si sio hakuna bila",
    "th": "ไม่ ไม่มี ไม่ได้",
    "tl": "hindi wala walang huwag",
    "tr": "değil yok olmaz olmadı olmayan",
    "uk": "не ні немає ніколи без",
    "ur": "نہیں نہ بغیر",
    "vi": "không chưa chẳng chả",
    "yo": "kò kì",
    "zh": "不 没 没有 不是 无 未 非 不太 不够 太 沒 沒有 無",
}

JUDGEMENTS = {
    "af": "goed sleg beter beste niks",
    "ar": "جيد سيء أفضل افضل أسوأ نعم بئس ساء مشكلة",
    "bg": "добър добра добре добро лош нищо най-добре проблем",
    "bn": "ভাল ভালো খারাপ",
    "ca": "bé bo bon bona mal millor pitjor res",
    "cs": "dobrý dobře dobrá dobré špatný špatně nic děkuji děkujeme pozdě",
    "da": "god godt dårlig bedre bedst nej",
    "de": """gut gute guten guter gutes besser beste besten schlecht nichts nein niemand leider
        gern richtig ehrlich leicht lieber wenig genug problem""",
    "el": "καλά καλα καλό καλώς καλως κακά κακα κακώς κακως τίποτα τιποτα",
    "en": """good great best better well bad worse worst poor problem problems like nothing none
        nobody nowhere enough serious sincere against less least down""",
    "es": """bien buen buena buenas bueno buenos mal malo mala mejor peor gran nada nadie claro
        problema""",
    "et": "hea halb hästi",
    "eu": "on ondo txar",
    "fa": "خوب خوبی بد بهتر بهترین عالی مشکل متاسفانه متأسفانه",
    "fi": """hyvä hyvin hyvät hyviä hyvää huono paras parempi paremmin parhaiten liian koskaan""",
    "fr": "bien bon bonne beau mal mieux meilleur pire nul rien cher chère chers chères bravo",
    "ga": "maith dona",
    "gl": "ben bo boa mal mellor peor nada",
    "gu": "સારું ખરાબ",
    "he": "טוב רע",
    "hi": "अच्छा अच्छी अच्छे बुरा खराब",
    "hr": "dobar dobro loš loše ništa",
    "hu": "jó jól jobb jobban legjobb rossz semmi sajnos",
    "id": "baik bagus buruk benar masalah tepat jelas betul percuma pantas",
    "it": """ben bene benissimo buono brava bravo male malissimo meglio peggio niente nulla
        purtroppo peccato""",
    "ja": "良い いい よい 悪い",
    "ko": "좋아 좋다 나쁘다",
    "lt": "gerai geras blogai",
    "lv": "labi labs slikti",
    "mr": "चांगला चांगले वाईट",
    "ms": "baik bagus buruk terbaik masalah",
    "nl": "goed slecht beter best niets niks niemand nee helaas weinig redelijk onzeker genoeg",
    "no": "god godt bra dårlig bedre best nei",
    "pl": "dobrze dobry źle zły nic mało",
    "pt": "bem boa boas bom bons mal mau melhor pior nada falta problema",
    "ro": "bine bun bună buna rău nimic",
    "ru": """хороший хорошо плохо плохой лучше хуже прекрасно ничего ничто никто мало любить
        спасибо против""",
    "sk": "dobrý dobre dobrá dobré zlý zle nič",
    "sl": "dober dobra dobri dobro slab slabo lep lepa lepe lepi lepo nič",
    "sv": "bra bäst bättre god goda godare godast gott dålig sämre sämst värre nej ingenting",
    "sw": "nzuri mbaya vizuri",
    "th": "ดี แย่ ถูก",
    "tl": "mabuti masama maganda",
    "tr": "iyi kötü güzel hiç hiçbir asla hayır hoş boşuna keşke",
    "uk": "добре добрий погано нічого",
    "ur": "اچھا اچھی اچھے برا ٹھیک",
    "vi": "tốt xấu hay dở kém sạch",
    "zh": "好 不错 差 一般 可以 不如 不成",
}
