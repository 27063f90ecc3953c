"""Tests whether a string has the form of a person's name, in Latin or Chinese script."""

import re

NAME_MASK = "[name]"

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付"
    "傅方白邹孟熊秦邱江尹薛闫阎段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤常温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申耿关兰焦"
    "俞左柳甘祝包宁尚符舒阮柯纪梅童凌毕单季裴霍涂苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶牟艾穆卓古吉缪简项连芦褚娄窦戚岑景党宫费"
    "卜冷晏席卫米柏宗瞿桂佟臧闵苟邬卞姬仇栾隋刁沙荣巫寇桑郎甄丛仲虞敖巩佘池麦苑迟邝洪姚赖萧欧"
    "張劉陳楊黃趙吳孫馬羅鄭謝許韓馮鄧蕭蔣葉蘇呂盧鍾譚陸賈韋鄒閻龍賀顧龔萬錢嚴湯溫齊喬龐顏莊聶魯關蘭紀畢駱藍鮑華簡連賴歐"
)
_COMPOUND_SURNAMES = "欧阳|歐陽|司马|司馬|上官|诸葛|諸葛|司徒|皇甫|东方|夏侯|慕容|令狐|尉迟|公孙|长孙|宇文|端木|南宫"
# Function words and customer-service vocabulary, which do not occur in given names.
_NON_NAME_CHARACTERS = (
    "的了吗嗎呢吧啊呀哦嗯啦哈呗嘛么麼是不没沒你您我他她它们們这這那哪谁誰什怎就都还還也很太在有要给給把被让讓请請说說问問谢謝"
    "个個些次件号號码碼话話电電费費钱錢款货貨单單账帐户退换換修坏壞错錯差烦煩办辦理收到买買卖賣用等再已未无無和与或但为為"
    "上下地址手机機候姓名字先女板假圾骗騙死滚滾啥咋吃喝去看写寫填改查打发票价價包邮郵送快慢点點月日块塊元"
)
CHINESE_SURNAME = f"(?:{_COMPOUND_SURNAMES}|[{_SURNAMES}])"
CHINESE_GIVEN_NAME = f"(?:(?![{_NON_NAME_CHARACTERS}])[\u4e00-\u9fff]){{1,2}}"
CHINESE_TITLE = "(?:先生|女士|小姐|太太|老师|老師|师傅|師傅|阿姨)"
# Frequent words that start with a surname.
_CHINESE_WORDS = (
    "高兴|高興|方便|方法|方式|方案|严重|嚴重|简直|簡直|任何|何时|何必|于是|关于|关闭|关注|安装|安排|安全|周[一二三四五六末]"
    "|金额|余额|程序|段时|常见|许多|曾经|连接|连续|路由|管理|毛病|白白|黄色|白色|蓝色|金色|颜色|包裹|包装|单位|房间|文件"
    "|祝好|祝福|谢绝|费用|付出|宁可|符合|舒服|尚可|申请|项目|游戏|焦急|焦虑|万分|万一|高级|高峰|卓越|荣幸|辛苦|冷静|施工|史上"
    "|马上|馬上|白条|房东|单独|关系|常抱|没事"
)
CHINESE_NAME_START = f"(?!{_CHINESE_WORDS}){CHINESE_SURNAME}"
CHINESE_NAME = f"{CHINESE_NAME_START}{CHINESE_GIVEN_NAME}"
_CHINESE_NAME = re.compile(f"{CHINESE_NAME}|{CHINESE_SURNAME}{CHINESE_TITLE}|[小老]{CHINESE_SURNAME}")

_LATIN_LETTER = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
LATIN_WORD = f"[{_LATIN_LETTER}]{{1,30}}+(?:['’-][{_LATIN_LETTER}]{{1,30}}+){{0,3}}+"
_LATIN_WORD = re.compile(LATIN_WORD)
NAME_PARTICLES = frozenset({"de", "del", "der", "den", "di", "da", "dos", "la", "le", "van", "von", "bin", "al", "el"})
_COMMON_WORDS = """
about absolutely account actually after again agent all already also always am amazing an and angry annoyed any anything
anyway anyways appreciated are as asap at awesome awful back bad be because been before being but buddy by bye can
can't cancel cannot cheers clowns come could crap customer damn dear did didn't disappointed disappointing disgraceful
disgusted disgusting do does doesn't don't done dude ever everyone everything excellent extremely fantastic fine fix
fixed folks for friend from frustrated fuck fucking furious get give go going good goodbye got great guys had happy has
hate have he hello help her here hey hi him his horrible how hurry i'd i'll i'm i've idiot idiots if in is isn't it it's
its joke just kindly late let liars lol losers lost love ma'am madam man mate me missing more morons much my need never
no nope not nothing now of off oh ok okay on only or order our out outrageous pathetic perfect please pls problem really
received refund regards resolved ridiculous rubbish sad scam scammers seriously she shit should sir so solved some
sorry still stop stupid sucks support sure team terrible than thank thanks that that's the their them then there
these they thieves this though to today too totally unacceptable unbelievable unhappy up upset urgent us useless very
wait waiting want was we well were what when where which who why with won't wonderful work worked working works worried
worst would wow wrong wtf yeah yep yes yet you you're your broken
"""
COMMON_WORDS = frozenset(_COMMON_WORDS.split())
MAX_NAME_WORDS = 5


def is_person_name(text: str, allow_lowercase: bool = False) -> bool:
    """Return whether the whole of `text` has the form of a name, such as "Mrs. Ann O'Neill", "张三" or "[name]"."""
    if _CHINESE_NAME.fullmatch(text):
        return True
    words = text.replace(".", " ").split()
    return 0 < len(words) <= MAX_NAME_WORDS and all(_is_name_word(word, allow_lowercase) for word in words)


def _is_name_word(word: str, allow_lowercase: bool) -> bool:
    if word == NAME_MASK or word in NAME_PARTICLES:
        return True
    is_common = word.lower().replace("’", "'") in COMMON_WORDS
    return not is_common and (allow_lowercase or word[0].isupper()) and bool(_LATIN_WORD.fullmatch(word))
