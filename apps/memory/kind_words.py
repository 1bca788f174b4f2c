"""The English and Russian words that tell a field's kind. They are matched in lower case, with «е» for «ё»."""

import re


def _words(alternatives: str) -> re.Pattern[str]:
    """Whole words, separated by white space. `*` stands for any ending and `_` for a space."""
    pattern = "|".join(alternatives.split()).replace("*", r"\w*").replace("_", " ")
    return re.compile(rf"\b(?:{pattern})\b")


TODAY = _words(r"""
    today* tonight yesterday* last_night (?:that|this)_(?:day|morning|evening|night) (?:for|of|during|in)_the_day
    the_day's
    сегодня* вчера* за_(?:этот_)?(?:день|сутки|ночь) (?:в|на)_(?:этот|тот)_день в_течение_дня
    (?:итог|событи|задач|фокус|цел|оценк|мысл|побед|тем|слов|вывод|инсайт)*_дня (?:план|задач|дел)*_на_день
""")
EVERY_DAY = _words(r"""
    daily (?:each|every|per|by)_(?:day|morning|evening|night) a_day day_by_day at_midnight
    ежедневн* кажд*_(?:день|утро|вечер) в_день в_сутки по_дням дневн(?:ой|ая|ое|ые) суточн*
""")
LONGER_THAN_A_DAY = _words(r"""
    all_time lifetime ever since (?:per|a|each|this)_(?:week|month|year)
    за_все_время (?:в|за)_(?:неделю|месяц|год)
""")
DIARY = _words("diary journal log tracker дневник* журнал* трекер*")
PERMANENT = _words("permanent* lasting constant once unchanging постоянн* неизменн* один_раз навсегда")
NEGATION = _words("not don't never except не кроме")

# Goals, habits and history. These words make a field lasting even if it names a daily thing: "Target weight".
GOAL_OR_HABIT = _words(r"""
    goals? targets? desired ideal dream wants? wanted limits? norm allowance quota budget recommended prescribed
    favou?rites? prefer* likes loves dislikes hates (?:they|i|you)_(?:like|love|enjoy|hate) usual* typical* normally
    regular* habit* routine schedule average baseline starting initial birth lifetime all_time ever so_far since
    (?:per|a|each|every|this)_(?:week|month|year) weekly monthly yearly annual allerg* intoleran* chronic history brand
    how_often frequency allowed forbidden avoids? can(?:not|'t)_\w+ should permanent* to_(?:lose|gain|reach|save)
    overall_total in_total needs? needed required restrict* disliked liked
    цел[ьиюя] целев* желаем* идеальн* хочет хотел* лимит* норм[аыуе] бюджет* рекоменд* назначен* любим* нелюбим* любит
    нрав[ия]тся предпоч* обычн* типичн* регулярн* постоянн* привыч* режим* график* расписани* распорядок средн* начальн*
    стартов* исходн* рождени* за_все_время (?:в|за)_(?:неделю|месяц|год) еженедельн* ежемесячн* месячн(?:ый|ая|ое)
    годов(?:ой|ая) аллерги* непереносим* хроническ* истори[яи] анамнез марк[аиу] бренд* как_часто частот* част(?:ые|ая)
    нельзя можно запрещ* разреш* долж* стаж* сбросить набрать накопить противопоказ* необходим* нужн[оаы] избега* люблю
    отношение
""")
# In a label, these name something that stays, whatever else the label holds: "Walk route", "Water filter model".
LASTING_THING = _words(r"""
    names? nickname age breed sex gender height city town country address phone e-?mail birthday date size type model
    job occupation profession company employer language children kids family diagnos* vet doctor trainer coach
    last(?!_night) next first previous best record max* min(?:imum)? salary route place location problems? issues?
    points triggers? strateg* restrictions? experience education equipment program* plan style method reasons? parcel
    package cargo luggage order product status stage days streak contacts? interests? hobb* injur* fears? supplier car
    odometer (?:working|opening|office|business)_hours break pets rooms siblings employees countries languages courses
    books products orders lessons_done purchases_made certificates? disorders? conditions (?:medical|health)_condition
    apnea provider subscription membership tracker device app source rate(?<!heart_rate) price cost(?!s) rent debts?
    loans? deadline years? version (?:fitness|activity|skill|english)_level
    ^(?:owner|client|customer|user|student|patient|pet|dog|cat|baby|child)$ manager vaccin*
    имя фамилия кличка зовут возраст порода пол рост город страна адрес телефон почта дата размер* тип вид модель
    професси* должность компани* язык дет(?:и|ей) семья диагноз* ветеринар врач тренер последн* следующ* перв(?:ый|ая)
    предыдущ* лучш* рекорд* максимальн* минимальн* зарплат* маршрут* место проблем* триггер* ограничени* опыт
    образовани* инвентарь программ* план стиль способ* причин* посылк* груза багажа заказа товара статус этап дн(?:и|ей)
    контакт* интерес* хобби травм* страхи боится групп[аы] поставщик* авто автомобиля машины часы_(?:работы|приема)
    питомцев комнат сотрудников стран курсов книг заболевани* расстройств* абонемент подписка источник цена стоимость
    ставка аренда долг* кредит* срок* лет подготовки
    ^(?:хозяин|владелец|клиент|ученик|пациент|питомец|собака|кот|кошка|малыш|ребенок)$ менеджер прививки
""")
HABIT = _words(r"""
    eats (?:he|she|it|dog|cat|pet|baby)_(?:drinks|walks|runs|sleeps|trains|smokes|works|spends) takes
    (?:they|i|you)_(?:eat|drink|take|smoke|train|work|spend) (?:does|do)_(?:\w+_){1,2}(?:eat|drink|take|smoke)
    ест едят пьет пьют принимает курит гуляет спит занимается тренируется питается кормят тратит работает
""")

READING = _words(r"""
    weight weighs? weighed weigh-in mood feel* felt well-?being temperature fever pressure bp pulse heart_rate hrv
    glucose (?:blood_)sugar sugar_level oxygen saturation spo2 pain anxiety stress energy fatigue tiredness appetite
    sleep slept bedtime woke wake* went_to_bed waist hips body_fat bmi motivation soreness emotion* ketones peak_flow
    systolic diastolic temp hunger nausea dizziness bloating swelling itch* productivity happiness calm* irritab*
    sadness anger libido cycle_day chest biceps? thighs? girth circumference how_(?:the|their|his|her|my)_day
    how_was_(?:\w+_)?day (?:account|cash|wallet)_balance
    вес вес[аеу] весит масса_тела настроени* самочувстви* чувству* чувствовал* температур* давлени* ад пульс* чсс
    глюкоз* сахара? сатураци* боль бол[иья] тревог* тревожност* стресс* энерги* усталост* бодрост* аппетит* сон сна
    спал[аи]? лег легла встал* проснул* подъем отбой тали[яи] бедра обхват* процент_жира имт мотиваци* эмоци* голод*
    тошнот* головокружени* отек* зуд продуктивност* счасть* раздражительност* подъема засыпани* день_цикла
    объем_(?:груди|бедер|талии|руки) окружност* как_прошел_день остаток_на ^состояние$
    (?:общее|эмоциональное|физическое)_состояние взвешивани*
""")
# These words make a field measured, but only if something else shows that it is daily.
STATE = _words(r"""
    level rating score scale quality intensity severity condition state balance weather focus out_of_(?:5|10)
    yes_?(?:/|or)_?no how_(?:\w+_){1,2}went
    (?:от_)?[01](?:_to_|_до_|_?[-–]_?)(?:5|10|100) да_?(?:/|или)_?нет уровень оценк* шкал* балл* качество интенсивност*
    сила состояни* баланс остаток погода как_прош*
""")
SCALE = _words("(?:от_)?[01](?:_to_|_до_|_?[-–]_?)(?:5|10) (?:out_of|из)_(?:5|10)")
TALLY = _words(r"""
    meals? steps water walks? calories kcal protein carbs fats fib(?:er|re) macros workouts? exercise spent spending
    expenses? breakfast lunch dinner supper snacks? feed(?:ing)?s? diapers? napp(?:y|ies) naps? poops? pees? stools?
    bowel cigarettes push-?ups pull-?ups squats reps laps distance mileage km kilomet* miles minutes screen_time
    tummy_time intake gratitude grateful revenue takings new_words done$ got_done glasses_of cups bottles meditation
    cardio pomodoros? seizures vomiting (?:breast|bottle)_?feed* breastfe* playtime
    (?:study|play|practice|reading|exercise|training|active|focus)_time treats chores (?:cold|sales)_calls beers wakings
    awakenings (?:litter_box|toilet|potty|bathroom)_(?:visits|trips) hydration fluids? sit-?ups planks? burpees
    stretching jogging servings portions deeds sodium
    шаг(?:и|ов) вод[аы] жидкост* прогул* выгул* калори* ккал кбжу бжу бел(?:ок|ки|ка) жиры углевод* кормлени* кормеж*
    прием*_пищи трениров(?:ка|ки|ок) расход(?:ы|ов)? трат[ыа]? завтрак обед ужин полдник перекус* подгузник* памперс*
    стул сигарет* отжимани* подтягивани* приседани* пробежк* бег дистанци* км километр* минуты? экранное_время
    благодарност* выручк* новые_слова стакан* чаш(?:ек|ки) медитаци* кардио зарядка срыгивани* рвота дневн*_сн[ыо]*
    чаевые холодные_звонки подход(?:ы|ов) повторени* планка растяжка пресс пробуждени* физическая_активность порци[ий]
    прикорм ходьба покормлен* мочеиспускани* дефекаци* полив*
""")
# What people do on an ordinary day, in the past tense. "Bought" and "worked" as often tell a life story.
DEED = _words(r"""
    ate eaten drank drunk fed walked ran jogged swam cycled trained exercised practi[sc]ed smoked burn(?:ed|t) consumed
    spent earned pooped peed vomited napped meditated solved learn(?:ed|t) taken took (?:they|he|she|i)_did went_out*
    (?:pages|hours|minutes|calls|tasks|words|emails|units|items|chapters|exercises)_(?:\w+ed|read|made|sent|sold|written)
    (?:по|съ)?ел[аи]? съеден* (?:по|с)?кушал* (?:вы|по)?пил[аи]? выпит[оы] (?:по)?кормил* (?:по|вы)?гулял*
    (?:про|по)бежал* бегал* плавал* проплыл* (?:по)?тренировал* (?:по)?занимал(?:ся|ась|ись) (?:вы)?курил* выкурен*
    (?:по)?тратил* потрачен* заработал* заработан* (?:по)?какал* пописал* медитировал* выучил* выучен* прочитан[оы]
    принял* принят* сделано (?<!не_)выполнено решено_\w+ пройдено отработано сожжен* продано что_(?:с)?делал*
""")
# "Deals closed" and «Отправлено писем» count what got done.
COUNT_OF_DEEDS = _words(r"""
    ^(?:\w+_)?\w+s_(?:\w{3,}ed|given|made|sent|sold|done|written|held|won)$
    ^\w{3,}(?:[еая]но|[яиы]то)_\w+$
""")
EFFORT = _words(r"""
    ^(?:in_)?(?:portions|servings|reps|sets|seconds|minutes|ml|cups|glasses|kcal|steps|pages)$
    ^(?:в_)?(?:порци|повтор|подход|секунд|минут|мл|чаш|стакан|ккал|шаг|страниц)*$
""")
EPISODES = _words("attacks? episodes? приступ* атак[иа]? эпизод*")
FEELING = _words(r"how_(?:\w+_){1,3}fe(?:els?|lt|eling) себя_чувств*")
HOW_MUCH = _words("how_(?:many|much|long) сколько")
TIMES = _words("^times how_many_times number_of_times сколько_раз количество_раз")
# These words make a field daily in a diary or when counted. Elsewhere they are as likely to name a lasting fact.
EVENT = _words(r"""
    food nutrition drinks? alcohol coffee tea caffeine sweets sugar milk formula treats? medications? medicines? meds
    pills? doses? vitamins? supplements? insulin symptoms? attacks? headaches? migraines? cravings? urges? relapses?
    slips? episodes? tantrums? accidents? incidents? odd unusual events? activit* training sport yoga running reading
    practice study pages hours tasks? homework calls? meetings? sales leads income tips wins? thoughts? dreams purchases
    groceries solids fruits? veg* prayers? swimming cycling gym wine beer visits lessons? sessions? demos deals
    injections? behaviou?r highlights? achievements? mistakes_made play games? toilet strange
    еда пища питани* рацион меню напитки алкогол* кофе чай сладкое молоко смесь прикорм лакомств* лекарств* таблетк*
    препарат* доз[аы] витамин* добавки инсулин симптом* жалоб* приступ* атак[иа]? мигрен* тяга срыв* эпизод* истерик*
    необычное странност* событи* активност* спорт йога чтение практика заняти* упражнени* страниц* час(?:ы|ов) задач*
    дела домашн* звон(?:ки|ков) встреч* продаж* лид(?:ы|ов) доход* чаевые побед* успехи мысли сны туалет покупки овощи
    фрукты молитв* бассейн плавание велосипед зал вино пиво урок* укол* инъекци* поведение достижения игры заявк* сделки
    странное
""")
AMOUNT = _words(r"""
    how_(?:many|much|long) number count amount total cups glasses ml grams? minutes hours units portions servings reps
    sets seconds met(?:er|re)s km times
    сколько число количество кол-во сумма чашек стаканов мл г грамм* минут* часов штук порций повторов подходов секунд
    метров км раз
""")
PAST = _words(r"""
    had did made was were went got bought sold read wrote gave given happened (?!need|feed|speed|breed)\w{3,}ed
    \w{2,}(?:[аяиеы]л(?:а|и|ся|ась|ись)?|шел|шла) (?:был|дал)[оаи]?
""")
# In a hint, these make even a meeting, a workout or a breakfast a lasting fact.
NOT_OF_A_DAY = re.compile(
    r"\b(?:next|upcoming|included|(?:day|date) and time|следующ|ближайш|включен|(?:день|дата) и время|главная боль)"
)
