"""Passages that take about a minute to read aloud, one for each of Kokoro's languages.

Each holds its language's vowels and consonants, and has a question and an exclamation for their
intonation. Numbers are spelled out, so that everyone reads them alike.
"""

PASSAGES = {
    "en": (
        "On Thursday morning, Judith took the early ferry to the island, where her brother has a "
        "small garage and a garden full of bees. The air was cool, and a thin yellow light lay "
        "over the water. She bought a cup of hot chocolate, found a chair near the window, and "
        "watched the gulls fight over a crust of bread. “Would you like to see the engine?” asked "
        "a boy in a huge blue jacket. “It makes an awful noise!” She laughed, and said that it "
        "would be a pleasure. They climbed down twelve narrow steps, past coils of rope and boxes "
        "of fresh fish. How could anyone think in such a place? Yet the old man who worked there "
        "was singing, quite happily, about a voyage round the southern ocean. By the time they "
        "reached the shore, the usual clouds had vanished. Her brother stood waiting with a jar "
        "of honey in each hand. “You're just in time for lunch,” he shouted, “and I've made far "
        "too much soup!”"
    ),
    "es": (
        "El jueves por la mañana, Jimena tomó el primer tren hacia el pueblo de su abuelo. Había "
        "llovido toda la noche, y el aire olía a tierra mojada y a naranjas. Compró un chocolate "
        "caliente, buscó una silla junto a la ventana y miró cómo corrían los caballos por el "
        "valle. «¿Quiere usted ver mi guitarra?», le preguntó un niño con una chaqueta azul. «¡Es "
        "más vieja que mi padre!» Ella se rio y dijo que sí, con mucho gusto. El chico tocó una "
        "canción extraña, dulce y un poco triste, mientras su perro dormía bajo el asiento. "
        "¿Quién le habría enseñado algo tan difícil? Al cruzar el puente de hierro, aparecieron "
        "la iglesia, la plaza y veinte casas blancas con flores en los balcones. Hacía frío, pero "
        "el cielo ya estaba limpio. Su abuelo la esperaba en la estación, con un queso enorme y "
        "una botella de aceite. «¡Llegas justo a tiempo!», gritó. «Hoy hay arroz para toda la "
        "ciudad.»"
    ),
    "fr": (
        "Jeudi matin, Juliette a pris le premier train pour la montagne, où son oncle élève des "
        "chèvres et quelques abeilles. Il avait plu toute la nuit, et un parfum d'herbe fraîche "
        "entrait par la fenêtre. Elle a bu un chocolat chaud, puis elle a regardé les vignes et "
        "les vieux villages glisser sous le soleil. « Voulez-vous voir mon dessin ? » lui a "
        "demandé un petit garçon en manteau brun. « C'est un oiseau qui fait du camping ! » Elle "
        "a ri de bon cœur. Sur la feuille, il y avait aussi deux lapins jaunes, huit fleurs "
        "bleues et un énorme gâteau. Où trouvait-il donc toutes ces idées ? Après le long tunnel, "
        "la neige est apparue, si blanche qu'il fallait fermer les yeux. Le train a ralenti "
        "devant une gare minuscule, au bord d'un lac gelé. Son oncle attendait sur le quai, un "
        "pot de miel dans chaque main. « Tu arrives juste à l'heure ! a-t-il crié. J'ai fait "
        "beaucoup trop de soupe, et les pâtes sont déjà cuites. »"
    ),
    "it": (
        "Giovedì mattina, Giulia prese il primo treno per il paese dello zio, che vive in "
        "montagna con la famiglia e un vecchio cane. Era piovuto tutta la notte, e l'aria sapeva "
        "di legna e di foglie bagnate. Comprò una cioccolata calda, scelse un posto accanto al "
        "finestrino e guardò i campi scivolare via. «Vuole vedere il mio disegno?» le chiese un "
        "ragazzo con la sciarpa azzurra. «È un pesce che suona la chitarra!» Lei rise di gusto. "
        "Sul foglio c'erano anche quattro gatti, una rosa gialla e mezza dozzina di funghi. Da "
        "dove gli venivano quelle idee? Dopo una lunga galleria apparve il lago, così lucido che "
        "sembrava di ghiaccio. Il treno si fermò piano in una piccola stazione, proprio davanti "
        "alla piazza. Lo zio aspettava sul binario, con un vaso di miele in ogni mano. «Arrivi "
        "giusto in tempo!» gridò. «Ho fatto gli gnocchi per cinquanta persone, e siamo soltanto "
        "in sei.»"
    ),
    "pt": (
        "Na quinta-feira de manhã, Joana pegou o primeiro trem para a fazenda do avô, que cria "
        "ovelhas e algumas abelhas. Tinha chovido a noite inteira, e o ar cheirava a terra "
        "molhada e a limões. Ela comprou um pão de queijo, achou um lugar junto à janela e ficou "
        "olhando os cavalos que corriam pelo campo. “A senhora quer ver o meu desenho?”, "
        "perguntou um menino de chapéu azul. “É um peixe tocando violão!” Ela riu com muito "
        "gosto. Na folha também havia quatro gatos, um carro verde e uma xícara gigante. De onde "
        "vinham tantas ideias? Depois de um túnel comprido, surgiu o rio, largo e brilhante "
        "debaixo do sol. O trem parou devagar numa estação pequena, bem em frente ao jardim da "
        "igreja. O avô e a avó esperavam na plataforma, cada um com um pote de mel. “Você chegou "
        "na hora certa!”, gritou ele. “Hoje é dia de festa, e a sua mãe fez arroz com feijão "
        "para a cidade toda.”"
    ),
    "hi": (
        "गुरुवार की सुबह ऋचा पहली गाड़ी से अपने दादा के गाँव चली। रात भर बारिश हुई थी, और ठंडी हवा में "
        "मिट्टी की ख़ुशबू फैली थी। उसने गरम चाय ख़रीदी, खिड़की के पास बैठी और हरे खेतों को देखने लगी। "
        "झील के किनारे भैंसें धूप में घूम रही थीं। तभी एक छोटे लड़के ने पूछा, “क्या आप मेरा चित्र देखेंगी? "
        "इसमें एक मछली ढोल बजा रही है!” वह ज़ोर से हँस पड़ी। काग़ज़ पर आठ फूल, एक डमरू और सफ़ेद दाढ़ी "
        "वाला ऊँट भी था। ऐसे विचार उसे कहाँ से आते होंगे? लंबी सुरंग के बाद ऊँचे पहाड़ दिखाई दिए, और "
        "कुछ ही क्षण में यात्रा पूरी हो गई। दादा जी स्टेशन पर खड़े थे। उनके एक हाथ में शहद का डिब्बा "
        "था, और दूसरे में मीठे आमों का थैला। उन्होंने पुकारा, “तुम ठीक समय पर आई हो! आज विशेष भोजन बना "
        "है, और सब लोग तुम्हारी राह देख रहे हैं।”"
    ),
    "ja": (
        "木曜日の朝、京子は始発の電車で、山の近くに住む祖父の家へ向かいました。夜中に雨が降ったので、"
        "空気はひんやりして、土のにおいがします。温かいお茶を買って窓のそばに座ると、田んぼや古い"
        "神社がゆっくり流れていきました。「ぼくの絵を見ませんか？」と、青い帽子の少年が聞きました。"
        "「ギターをひく魚なんです！」紙には、三百匹のねずみと、ぴょんぴょんはねるうさぎ、それに"
        "不思議な形のパンも並んでいます。どうしてこんなことを思いつくのでしょう。長いトンネルを"
        "抜けると、突然、銀色の湖が現れました。小さな駅では、祖父が両手に牛乳とはちみつを持って"
        "待っていました。「ちょうどよかった！昼ごはんの準備ができたところだよ。全部食べてくれるかい？」"
    ),
    "zh": (
        "星期四早上，小云坐第一班火车去山里看爷爷。昨夜下过一场雨，空气又凉又软，到处都是青草的"
        "味道。她买了一杯热茶，坐在窗边，看绿色的农田和弯弯的河流慢慢往后退。一个穿黄衣服的男孩儿"
        "问她：“你想看看我的画吗？这是一条会弹琴的鱼！”她忍不住笑了。纸上还有两只熊猫、六朵雪花，"
        "和一个快乐的女孩。他怎么能想出这么多怪主意呢？穿过长长的隧道，眼前突然出现一片湖水，亮得"
        "让人睁不开眼。远处的村庄飘着炊烟，风从松树林里吹来。火车终于停稳，爷爷正站在门口，左手"
        "拿着蜂蜜，右手提着一筐苹果。他大声说：“你来得真巧！饺子刚刚煮好，全家人都在等你，而且"
        "我做得实在太多了！”"
    ),
}
