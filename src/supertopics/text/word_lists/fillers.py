"""Function words and fillers that the packaged stop lists lack."""

FILLERS = {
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
