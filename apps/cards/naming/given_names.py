"""Variants of first names. Each line holds a name and its short and foreign forms; a form may be on several lines.

Plain transliterations need no entry: "Sasha" and "Dmitry" are spelled like «Саша» and «Дмитрий» before any lookup.
"""

FAMILIES = """
александр саша саня санек шура шурик сашка сашенька алекс alexander alexandre sandro
александра саша саня шура сашка сашенька алекс sandra
алексей леша леха алеша лешка алекс alexis
алена аленка
алина алинка
алиса alice
анастасия настя настена настенька ася стася
анатолий толя толик
ангелина геля лина
андрей андрюша андрюха дрон andrew andy andre
анна аня анька анечка анюта нюра нюша ann anne annie
антон антоша тоха anthony tony
антонина тоня
аркадий аркаша
арсений сеня
артем артемий тема темка
артур arthur
богдан бодя
борис боря борька
вадим вадик вадя
валентин валя валик
валентина валя валюша
валерий валера
валерия лера лерка
варвара варя barbara
василий вася васька васек
вениамин веня
вера верочка верка
вероника ника veronica
виктор витя витек витька
виктория вика vicky
виталий виталик виталя
владимир вова володя вовка вован
владислав влад владик слава
всеволод сева
вячеслав слава славик
галина галя
геннадий гена
георгий жора гоша george
глеб глебушка
григорий гриша gregory greg
даниил данил данила даня daniel dan danny
дарья даша дашка дашенька
денис дэн дениска
дмитрий дима димка димон димочка митя
евгений женя женька жека eugene
евгения женя женька женечка
егор егорка гоша
екатерина катя катька катюша катенька катерина katherine catherine kate katie kathy
елена лена ленка леночка алена helen helena
елизавета лиза лизка elizabeth liz lisa beth betty
иван ваня ванька ванечка ванек ванюша
игорь игорек гарик
илья илюша илюха
инна инночка
ирина ира ирка ирочка иришка irene
кирилл кирюша киря cyril
константин костя костик костян
кристина кристи christina christine chris tina
ксения ксюша ксюха оксана
лариса лара
лев лева leo
леонид леня
лидия лида
лилия лиля lily
любовь люба
людмила люда люся мила
максим макс максимка
маргарита рита марго margaret maggie meg
марина маринка мариша
мария маша машка машенька маруся маня mary marie
марк маркуша
матвей мотя matthew matt
михаил миша мишка миха мишаня michael mike
надежда надя
наталья наташа ната наташка natalie nathalie
никита никитос
николай коля колька колян nicholas nick
нина ниночка
олег олежка олежа
олеся леся
ольга оля олька оленька олечка
павел паша пашка павлик paul
петр петя петька peter pete
полина поля полинка
роман рома ромка
руслан русик
светлана света светка светик лана
семен сема сеня simon
сергей сережа серега серж
софья соня софа sophie sophia
станислав стас стасик
степан степа stephen steven steve
тамара тома
татьяна таня танька танюша
тимофей тима timothy tim
тимур тима
федор федя theodore ted theo
филипп филя philip phil
эдуард эдик edward ed eddie ted
юлия юля юлька юлечка julie
юрий юра юрик
яков яша jacob jake
яна янка
ярослав ярик слава
benjamin ben бен
charles charlie chuck
christopher chris крис
david dave давид дэвид
james jim jimmy джеймс
jennifer jen jenny
jessica jess
john johnny jon джон
joseph joe joey
patricia pat patty
rebecca becky
richard rick rich dick
robert rob bob bobby роберт
samantha sam
samuel sam
sarah sara
susan sue susie
thomas tom tommy
william will bill billy
"""

# These words mean a different person to every speaker, so they identify nobody outside their own chat.
RELATIONS = """
мама мать мамочка папа отец батя муж жена сын дочь дочка брат сестра бабушка дедушка бабуля дед тетя дядя друг подруга
начальник шеф босс директор коллега сосед соседка клиент заказчик врач доктор учитель любимый любимая пользователь зая
mom mum mother dad father husband wife son daughter brother sister bro grandma grandpa aunt uncle friend boss manager
colleague neighbour neighbor client customer doctor teacher landlord honey babe user deleted account mrs ms miss
"""
