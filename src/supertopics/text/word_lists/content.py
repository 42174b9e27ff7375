"""Nouns, adjectives and verbs of substance that the packaged stop lists would drop."""

CONTENT_WORDS = {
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
