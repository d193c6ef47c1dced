"""Text with common spacing. A model that stores no spacing writes as if it had learned this."""

USUAL_TEXT = """\
The first line, which is short, ends here. Does the second? Yes! It has parts: one; two.
She said "yes" and he said "no", so we asked "why?" and "when". They said, "Now." Then it ended.
"Come in," she said. "It is 5," he said ("it was 6") and left: "Goodbye!" We saw "Hamlet" in 1999.
He wrote 'one' and 'Two', then 'three'. The students' books, the boys' games and James' hat.
Type `help` or `Quit`, and read “this”, “That.” or ‘these’ and «those» in the girls’ room.
A word (or two), a list [1, 2] and a set {a, b} follow (See 3.) in order (1990), as here (twice).
It costs $3, £4, €5 or ¥6, and 7% of #8 is 9%. In 2001, 20 of 30 left; 10: all. Is it 4? It is 4!
Use this and/or that, 1/2 or A/B, from 1990–1995 and wait… Then wait... It came.
He said: 'go', ('stay') and "(both)", in "1984" or ("2"), at [10] (and 20), to 30 (or 40). "So?"
The king (1500–1550) met a team—a good one—in May – or so – at dawn – at 5 °C, with 3 × 4.
See "Emma" (1815), "it" (a word), 5% (or #6), (this) (that), #tag and #Name, x/2 or "a"/"b".
Salt & pepper, a + b = c, 2 * 3 < 7 > 1 - 0, and one - two. ¿Qué es? ¡Hola, amigo! Dijo ¿no? y ¡sí!
यह घर है। वह नदी है॥ बस। هل هذا بيت؟ نعم، هو بيت؛ شكرا. یہ گھر ہے۔ جی
他|说：“你好，朋友！”我们|读《红楼梦》、《史记》和「诗经」（古书）；你|呢？好。
这|本|书|于|2015|年|出版，共|300|页，作者|是|约翰|·|史密斯。有|50%的|人|说……好——很|好。
我|用|Python|写|了“程序”和|Go。Java|也|好，2020|年，3、4|月（May）有（2|个）。
他|叫“小王”，又|叫“老王”，“大王”是|让|-|保罗(Paul)和|碳|-|氢|键(化学)。
他|说"好"就|走|了,我们|也|走|了.
これ|は|本|です。「はい」と|言った。ฉัน|กิน|ข้าว|ทุก|วัน
"""
"""A | marks a word boundary with no gap, so that no segmenter is needed to read this."""
